"""Joins concurrent requests into batches, which one thread judges in turn."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from noneof.batch.request import Request
from noneof.inputs.example import Example
from noneof.verdict import Row

# A few milliseconds let the clients that were just answered join the next batch.
_GATHER_SECONDS = 0.002


class OverloadedError(Exception):
    pass


@dataclass
class _Waiting:
    examples: list[Example]
    options: Request
    answer: "asyncio.Future[list[Row]]"


class Batcher:
    """`judge` gives the rows of each example: one, or one for each page."""

    def __init__(
        self,
        judge: Callable[[list[Example], Request], list[list[Row]]],
        most_queued: int,
        batch: int,
    ) -> None:
        self._judge, self._most_queued, self._batch = judge, most_queued, batch
        self._waiting: deque[_Waiting] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None
        self.queued = 0

    async def submit(self, examples: list[Example], options: Request, cost: int = 1) -> list[Row]:
        """`cost` is how many plain texts an input counts as in the queue."""
        load = min(cost * len(examples), self._most_queued)
        if self.queued + load > self._most_queued:
            raise OverloadedError
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(examples, options, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self.queued += load
        try:
            return list(await answer)
        finally:
            self.queued -= load

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHER_SECONDS)
            await self._answer(self._take())

    def _take(self) -> list[_Waiting]:
        """The oldest request, and those behind it that ask for the same."""
        batch, others = [self._waiting.popleft()], []
        size = len(batch[0].examples)
        while self._waiting and size < self._batch:
            if (request := self._waiting.popleft()).options == batch[0].options:
                batch.append(request)
                size += len(request.examples)
            else:
                others.append(request)
        self._waiting.extendleft(reversed(others))
        return batch

    async def _answer(self, batch: list[_Waiting]) -> None:
        examples = [example for request in batch for example in request.examples]
        try:
            judging = self._thread.submit(self._judge, examples, batch[0].options)
            rows = iter(await asyncio.wrap_future(judging))
        except Exception as error:
            if len(batch) > 1:  # One request's fault must not fail its neighbours.
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for request in batch:
            own = [row for _ in request.examples for row in next(rows)]
            if not request.answer.done():
                request.answer.set_result(own)
