"""Load on `noneof serve`, over loopback: 32 clients for a minute, then overload, then recovery.

python -m benchmarks.service DETECTOR [--seconds 60]
"""

import argparse
import asyncio
import json
import logging
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.suites import rows
from noneof import Detector

REQUEST = (
    b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n%s"
)


@contextmanager
def serving(detector, *flags, env=None, command="serve") -> Iterator[tuple[subprocess.Popen, int]]:
    """A server process and its port."""
    command = [sys.executable, "-m", "noneof", command, *map(str, (detector, "--port", 0, *flags))]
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
    end, start, statuses = time.perf_counter() + seconds, time.perf_counter(), Counter()

    async def client(number: int) -> None:
        # Bare sockets, since the clients share the cores with the server.
        (reader, writer), at = await asyncio.open_connection("127.0.0.1", port), number * 131
        while time.perf_counter() < end:
            at = (at + each) % (len(texts) - each)
            body = json.dumps({"texts": texts[at : at + each]}).encode()
            writer.write(REQUEST % (len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            statuses[status := int(head.split()[1])] += 1
            if status == 429:
                await asyncio.sleep(0.1)
        writer.close()

    async def all_clients() -> None:
        await asyncio.gather(*map(client, range(clients)))

    asyncio.run(all_clients())
    return statuses, statuses[200] * each / (time.perf_counter() - start)


def resident(process: subprocess.Popen) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    texts, detector = [row.text for row in rows("clinc150/test")], Detector.load(arguments.detector)
    texts = random.Random(0).sample(texts, 2048)
    detector.predict(texts[:200])
    with serving(arguments.detector) as (server, port):
        phases = [("1 text a request", 1, arguments.seconds / 5)] * 5
        for name, each, seconds in [
            *phases,
            ("16 texts", 16, 8),
            ("overload", 256, 4),
            ("recovery", 1, 3),
        ]:
            start = time.perf_counter()
            detector.predict(texts)
            batch = len(texts) / (time.perf_counter() - start)
            statuses, rate = load(port, texts, 32, each, seconds)
            print(
                f"{name}: {dict(statuses)}, {rate:.0f} texts a second "
                f"({rate / batch:.0%} of batch predict's {batch:.0f}), {resident(server):.0f} MB"
            )


if __name__ == "__main__":
    main()
