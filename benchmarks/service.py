"""Load on `noneof serve`, over loopback: 32 clients for a minute, then overload, then recovery.

python -m benchmarks.service DETECTOR [--seconds 60]
"""

import argparse
import http.client
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.suites import rows
from noneof import Detector


@contextmanager
def serving(detector, *flags, env=None) -> Iterator[tuple[subprocess.Popen, int]]:
    """A server process and its port."""
    command = [
        sys.executable,
        "-m",
        "noneof",
        "serve",
        str(detector),
        "--port",
        "0",
        *map(str, flags),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving on"))
            yield server, int(line.rpartition(":")[2])
        finally:
            server.terminate()


def load(
    port: int, texts: list[str], clients: int, each: int, seconds: float
) -> tuple[Counter, float]:
    """The statuses of the answers, and the texts judged a second."""
    end, start = time.perf_counter() + seconds, time.perf_counter()

    def client(number: int) -> Counter:
        statuses, at = Counter(), number * 131
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while time.perf_counter() < end:
                at = (at + each) % (len(texts) - each)
                body = json.dumps({"texts": texts[at : at + each]}).encode()
                connection.request(
                    "POST", "/v1/predict", body, {"Content-Type": "application/json"}
                )
                (response := connection.getresponse()).read()
                statuses[response.status] += 1
                time.sleep(0.1 * (response.status == 429))
        return statuses

    with ThreadPoolExecutor(clients) as pool:
        statuses = sum(pool.map(client, range(clients)), Counter())
    return statuses, statuses[200] * each / (time.perf_counter() - start)


def resident(process: subprocess.Popen) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    texts, detector = [row.text for row in rows("clinc150/test")], Detector.load(arguments.detector)
    detector.predict(texts[:200])
    start = time.perf_counter()
    detector.predict(texts)
    batch = len(texts) / (time.perf_counter() - start)
    print(f"batch predict: {batch:.0f} texts a second")
    with serving(arguments.detector) as (server, port):
        phases = [("1 text a request", 1, arguments.seconds / 3)] * 3
        for name, each, seconds in [
            *phases,
            ("16 texts", 16, 8),
            ("overload", 256, 4),
            ("recovery", 1, 3),
        ]:
            statuses, rate = load(port, texts, 32, each, seconds)
            print(
                f"{name}: {dict(statuses)}, {rate:.0f} texts a second "
                f"({rate / batch:.0%}), {resident(server):.0f} MB"
            )


if __name__ == "__main__":
    main()
