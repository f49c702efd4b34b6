"""Locks on an output folder. They are SQLite's, which work on every system and end with the
process that holds them, so a killed run leaves none behind."""

import random
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path


def has_locks(folder: Path) -> bool:
    """Some network disks have none. SQLite then says "locked" of every file, also of a new one."""
    with (
        tempfile.TemporaryDirectory(prefix=".grade-probe-", dir=folder) as private,
        closing(_connect(Path(private, "lock"))) as probe,
    ):
        return _try_to_lock(probe)


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for the lock and hold it. On a disk without locks, go on without one."""
    with closing(_connect(path)) as lock:
        if not _try_to_lock(lock) and has_locks(path.parent):
            on_wait()
            while not _try_to_lock(lock):
                time.sleep(random.uniform(0.01, 0.05))
        yield


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, isolation_level=None)


def _try_to_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        return False
    return True
