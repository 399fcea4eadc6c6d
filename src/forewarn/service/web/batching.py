"""Requests that arrive together share one trip to the database."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST = 500


class Batched(Generic[Item, Result]):
    """Nothing waits for a batch to fill: the next one is whatever came during the last."""

    def __init__(self, work: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._waiting = deque[tuple[Item, Future[Result]]]()

    async def __call__(self, item: Item) -> Result:
        self._waiting.append((item, done := Future[Result]()))
        self._thread.submit(self._do_waiting)
        return await asyncio.wrap_future(done)

    def _do_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST))]
        batch = [(item, done) for item, done in taken if done.set_running_or_notify_cancel()]
        try:
            results = self._work([item for item, _ in batch]) if batch else []
        except Exception as error:
            for _, done in batch:
                done.set_exception(error)
        else:
            for (_, done), result in zip(batch, results, strict=True):
                done.set_result(result)
