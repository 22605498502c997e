"""Stop a call of a user's agent that does not return. A call that does return costs one more look at the clock."""

import ctypes
import math
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from types import FrameType
from typing import Any, NoReturn, TypeVar

DEFAULT_TIMEOUT = 60.0  # s
_RETRY = 0.1  # s between attempts to stop an agent that catches the first
_LONGEST_WAIT = 86_400.0  # s; timers refuse far longer ones
T = TypeVar("T")


class AgentTimeoutError(BaseException):
    """No `Exception`, so that an agent's own `except Exception` lets it pass."""


class TimeLimit:
    """Gives each `call` inside one `run` at most `seconds` of wall-clock time; infinity turns it off.

    The main thread is interrupted by a timer's signal, so the agent runs in the thread that made it. Where there are no
    signals, on Windows and in a Dask worker's threads, the work gets a thread that can be left behind.
    """

    def __init__(self, seconds: float) -> None:
        if not seconds > 0:
            raise ValueError(f"timeout must be more than 0 seconds, or inf for none, not {seconds}.")
        self.seconds, self._began, self._expired = seconds, math.inf, False

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, against the clock."""
        self._began = time.monotonic()
        try:
            result = function(*arguments)
        finally:
            self._began = math.inf
        if self._expired:
            self._stop()
        return result

    def run(self, work: Callable[[], T]) -> T:
        """The result of `work()`. Raises `AgentTimeoutError` if one of its `call`s takes too long."""
        if math.isinf(self.seconds):
            return work()
        has_signals = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
        return self._run_with_alarm(work) if has_signals else self._run_in_thread(work)

    def _left(self) -> float:
        """Seconds until the limit can next be passed."""
        return min(self._began + self.seconds - time.monotonic(), self.seconds, _LONGEST_WAIT)

    def _stop(self) -> NoReturn:
        self._expired = True
        raise AgentTimeoutError(f"The agent did not return within the timeout of {self.seconds:g} s.")

    def _stop_at_next_line(self, frame: FrameType, event: str, _: Any) -> Any:
        return self._stop() if event == "line" else self._stop_at_next_line

    def _on_alarm(self, _: int, frame: FrameType | None) -> None:
        left = self._left()
        signal.setitimer(signal.ITIMER_REAL, left if left > 0 else _RETRY)
        if left > 0:
            return
        if self._expired:  # a bare `except:` caught the first, so raise again from its next line
            sys.settrace(lambda *_: None)
            while frame and frame.f_code is not TimeLimit.call.__code__:
                frame.f_trace, frame = self._stop_at_next_line, frame.f_back
        self._stop()

    def _run_with_alarm(self, work: Callable[[], T]) -> T:
        tracer, handler = sys.gettrace(), signal.signal(signal.SIGALRM, self._on_alarm)
        began, (delay, interval) = time.monotonic(), signal.setitimer(signal.ITIMER_REAL, self._left())
        try:
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            if delay:  # the caller's own alarm goes on
                signal.setitimer(signal.ITIMER_REAL, max(began + delay - time.monotonic(), _RETRY), interval)
            if self._expired:
                sys.settrace(tracer)

    def _run_in_thread(self, work: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def report() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(target=report, daemon=True)
        thread.start()
        while (left := self._left()) > 0:
            if wait([outcome], left).done:
                return outcome.result()
        self._expired = True
        # This ends a loop at once, and a sleep when it wakes.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(AgentTimeoutError)
        )
        return self._stop()
