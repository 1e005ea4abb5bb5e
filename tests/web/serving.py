"""A real server process on loopback, and load on it."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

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
