"""Share a batch among threads with microseconds of overhead.

Waking a sleeping thread takes about as long as stepping 30 environments. So after a round, helpers watch for the next
one for a fraction of a millisecond before they sleep, and every thread takes chunks that nobody has claimed yet: a late
helper delays no one.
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

_PATIENCE = 1_000_000  # looks at the board before a helper sleeps
_IN_PYTHON = threading.Lock()
_ROUND, _CLAIMED, _FINISHED = range(3)  # columns of the board; a row is a chunk and fills a cache line


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], board, arguments[1:3])


def _advance_in_python(board: np.ndarray, row: int, column: int, to: int) -> int:
    with _IN_PYTHON:
        held, board[row, column] = board[row, column], max(board[row, column], to)
    return int(held)


@instruction(in_python=lambda board, row, column: board[row, column])
def _read(_: Any, board: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, arguments), "acquire", 8)

    return numba.int64(board, numba.intp, numba.intp), emit


@instruction(in_python=_advance_in_python)
def _advance(_: Any, board: Any, row: Any, column: Any, to: Any) -> Any:
    """Atomically raise a cell to `to`; return what it held."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("max", _cell(context, builder, signature, arguments), arguments[3], "acq_rel")

    return numba.int64(board, numba.intp, numba.intp, numba.int64), emit


def sharing(work: Callable[[Any, int, int], None]) -> Callable[[Any, np.ndarray, int, int, int], None]:
    """From a kernel `work(pinned, start, stop)`, the body of the kernel that every member of a `ThreadPool` runs."""

    @inline
    def member(pinned: Any, board: np.ndarray, items: int, number: int, members: int) -> None:
        chunks = len(board) - 1
        if number == 0:
            _advance(board, chunks, _ROUND, board[chunks, _ROUND] + 1)
        served = idle = 0
        while idle < _PATIENCE:
            current = _read(board, chunks, _ROUND)
            idle += 1
            if current == served:
                continue
            own_first, own_stop = chunks * number // members, chunks * (number + 1) // members
            for turn in range(chunks):  # its own chunks first, then the others' from their far ends
                chunk = own_first + turn if turn < own_stop - own_first else (own_stop - 1 - turn + chunks) % chunks
                if _read(board, chunk, _CLAIMED) < current and _advance(board, chunk, _CLAIMED, current) < current:
                    work(pinned, items * chunk // chunks, items * (chunk + 1) // chunks)
                    _advance(board, chunk, _FINISHED, current)
            if number == 0:
                for chunk in range(chunks):
                    while _read(board, chunk, _FINISHED) < current:
                        pass
                return
            served, idle = current, 0

    return member


class ThreadPool:
    """`run()` has the calling thread and `threads − 1` helpers call `member`, and returns when all items are done."""

    def __init__(self, member: Callable[..., None], pinned: Any, items: int, threads: int) -> None:
        self._member, self._pinned, self._items, self._threads = member, pinned, items, min(threads, items)
        chunks = 1 if self._threads == 1 else max(self._threads, min(items // 16, 32 * self._threads))
        self._board = np.zeros((chunks + 1, 8), np.int64)
        self._pool: ThreadPoolExecutor | None = None
        self._shifts: dict[int, Future[None] | None] = {}
        self._process = 0

    def _work(self, number: int) -> None:
        self._member(self._pinned.address, self._board, self._items, number, self._threads)

    def run(self) -> None:
        if self._threads > 1:
            if self._pool is None or self._process != os.getpid():  # a fork has no threads
                self._pool, self._process = ThreadPoolExecutor(self._threads - 1, "hetenv"), os.getpid()
                self._shifts = dict.fromkeys(range(1, self._threads))
            for number, shift in self._shifts.items():
                if shift is None or shift.done():
                    self._shifts[number] = self._pool.submit(self._work, number)
        self._work(0)

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
