"""Locks for `multiprocessing` that work within one confined process.

Its own locks are files in /dev/shm, which all processes share and so no child may write. Even
`multiprocessing.pool.ThreadPool` makes some. A child starts no processes, so threads' locks do.
"""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any

_RECURSIVE_MUTEX = 0  # the `kind` of multiprocessing.RLock


class _ThreadSemLock:
    """Stands in for `_multiprocessing.SemLock`."""

    SEM_VALUE_MAX = 2**31 - 1
    handle, name = 0, None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        import threading  # here, since it slows every fork

        self.kind, self.maxvalue = kind, maxvalue
        self._this_thread = threading.get_ident
        self._semaphore: Any = threading.Semaphore(value)
        self._last_thread: int | None = None
        self._times_held = 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        holds_already = self.kind == _RECURSIVE_MUTEX and self._is_mine()
        if not holds_already and not self._semaphore.acquire(block, timeout if block else None):
            return False
        self._last_thread = self._this_thread()
        self._times_held += 1
        return True

    def release(self) -> None:
        if self._get_value() >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._times_held -= 1
        if self.kind != _RECURSIVE_MUTEX or not self._times_held:
            self._semaphore.release()

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._times_held

    def _is_mine(self) -> bool:
        return self._times_held > 0 and self._last_thread == self._this_thread()

    def _get_value(self) -> int:
        return int(self._semaphore._value)

    def _is_zero(self) -> bool:
        return self._get_value() == 0


def install() -> None:
    if os.name == "posix":  # Windows confines nothing
        with suppress(ImportError):  # a Python built without it
            vars(import_module("_multiprocessing"))["SemLock"] = _ThreadSemLock
