"""Share a batch among threads with microseconds of overhead.

Waking a sleeping thread takes about as long as stepping 30 environments. So after a round, workers spin for a fraction
of a millisecond before they sleep, and every thread takes chunks that nobody has claimed yet: a late worker delays no
one. Threads coordinate through an array of atomic counters.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numba.core import cgutils

from hetenv.jit.decorators import inline, instruction

_SPINS = 1_000_000  # reads of the round counter before a worker sleeps
_CHUNK_ITEMS, _CHUNKS_PER_THREAD = 16, 32  # the fewest that a chunk should hold; the most
_COUNTERS_PER_LINE = 8  # int64 values in a cache line
_IN_PYTHON = threading.Lock()
_ROUND, _CLAIMED, _FINISHED = range(3)  # columns of the counters; a row is a chunk and fills a cache line


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counters = context.make_array(signature.args[0])(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], counters, arguments[1:3])


def _advance_in_python(counters: np.ndarray, row: int, column: int, to: int) -> int:
    with _IN_PYTHON:
        held, counters[row, column] = counters[row, column], max(counters[row, column], to)
    return int(held)


@instruction(in_python=lambda counters, row, column: counters[row, column])
def _read(_: Any, counters: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, arguments), "acquire", 8)

    return numba.int64(counters, numba.intp, numba.intp), emit


@instruction(in_python=_advance_in_python)
def _advance(_: Any, counters: Any, row: Any, column: Any, to: Any) -> Any:
    """Atomically raise a cell to `to`; return what it held."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("max", _cell(context, builder, signature, arguments), arguments[3], "acq_rel")

    return numba.int64(counters, numba.intp, numba.intp, numba.int64), emit


def sharing(work: Callable[[Any, int, int], None]) -> Callable[[Any, np.ndarray, int, int, int], None]:
    """Turn a kernel `work(pinned, start, stop)` into the body of the kernel that each thread of a `ThreadPool` runs.

    That takes `(pinned, counters, items, thread, threads)`. Thread 0 is the caller, and starts each round.
    """

    @inline
    def worker(pinned: Any, counters: np.ndarray, items: int, thread: int, threads: int) -> None:
        chunks = len(counters) - 1
        if thread == 0:
            _advance(counters, chunks, _ROUND, counters[chunks, _ROUND] + 1)
        served = idle = 0
        while idle < _SPINS:
            current = _read(counters, chunks, _ROUND)
            idle += 1
            if current == served:
                continue
            own_first, own_stop = chunks * thread // threads, chunks * (thread + 1) // threads
            for turn in range(chunks):  # its own chunks first, then the others' from their far ends
                chunk = own_first + turn if turn < own_stop - own_first else (own_stop - 1 - turn + chunks) % chunks
                if (
                    _read(counters, chunk, _CLAIMED) < current
                    and _advance(counters, chunk, _CLAIMED, current) < current
                ):
                    work(pinned, items * chunk // chunks, items * (chunk + 1) // chunks)
                    _advance(counters, chunk, _FINISHED, current)
            if thread == 0:
                for chunk in range(chunks):
                    while _read(counters, chunk, _FINISHED) < current:
                        pass
                return
            served, idle = current, 0

    return worker


class ThreadPool:
    """Runs a kernel made with `sharing` over `items` items, on the calling thread and `threads − 1` workers.

    `pinned` is the `Pinned` argument of that kernel.
    """

    def __init__(self, worker: Callable[..., None], pinned: Any, items: int, threads: int) -> None:
        self._worker, self._pinned, self._items, self._threads = worker, pinned, items, min(threads, items)
        chunks = (
            1
            if self._threads == 1
            else max(self._threads, min(items // _CHUNK_ITEMS, _CHUNKS_PER_THREAD * self._threads))
        )
        self._counters = np.zeros((chunks + 1, _COUNTERS_PER_LINE), np.int64)
        self._pool: ThreadPoolExecutor | None = None
        self._futures: dict[int, Future[None] | None] = {}
        self._process = 0

    def _work(self, thread: int) -> None:
        self._worker(self._pinned.address, self._counters, self._items, thread, self._threads)

    def run(self) -> None:
        """Process every item once, and return when all are done."""
        if self._threads > 1:
            if self._pool is None or self._process != os.getpid():  # a fork has no threads
                self._pool, self._process = ThreadPoolExecutor(self._threads - 1, "hetenv"), os.getpid()
                self._futures = dict.fromkeys(range(1, self._threads))
            for thread, future in self._futures.items():
                if future is None or future.done():
                    self._futures[thread] = self._pool.submit(self._work, thread)
        self._work(0)

    def close(self) -> None:
        """End the worker threads. A later `run` starts new ones."""
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
