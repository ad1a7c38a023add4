"""The queue of work for the main thread.

A process has one heap, so it runs one analysis at a time. They run on the main thread because it has
the deepest stack, and is the only one in which the watchdog can stop an operation that never ends.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Worker:
    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], object]] | None] = SimpleQueue()

    def submit(self, function: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        future: Future[_Result] = Future()
        self._queue.put((future, partial(function, *arguments)))
        return future

    def run(self) -> None:
        """Work until `stop`."""
        for future, work in iter(self._queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

    def stop(self) -> None:
        self._queue.put(None)
