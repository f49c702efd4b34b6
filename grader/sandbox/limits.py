"""What a child may use, and the thread that looks whether it does."""

import os
import threading
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from grader.sandbox.confine import MEGABYTE

DEFAULT_MEMORY = 512  # megabytes
TICK = 0.05
# Time is counted in CPU seconds, so that a busy machine fails nobody. Sleeping uses none, so it
# has an allowance of the same size, and the wall clock is only the last resort.
WALL_FACTOR = 20
MAX_SCRATCH_MEGABYTES = 64
MAX_SCRATCH_FILES = 1000
MAX_THREADS = 200  # each takes one of the machine's process ids


class Budget(Struct):
    """Time for one piece of work, which several requests and children may share."""

    seconds: float
    cpu: float = 0
    asleep: float = 0
    waited: float = 0

    def overrun(self) -> str | None:
        if self.cpu > self.seconds or self.waited > WALL_FACTOR * max(self.seconds, 1):
            return f"was still running after {self.seconds:g} s. Is there an endless loop?"
        if self.asleep > self.seconds:
            return f"slept or waited for more than {self.seconds:g} s."
        return None


class Meter:
    """One child's use of the machine."""

    def __init__(self, pid: int, scratch: str, memory: int) -> None:
        self._pid, self._scratch, self._memory = pid, scratch, memory
        self._process: Any = None
        self._last: tuple[Budget | None, float] = (None, 0)
        self._looks = 0
        # The work in hand, and whether the judge is waiting for the child.
        self.budget: Budget | None = None
        self.waiting = False

    def overrun(self) -> str | None:
        """Call once a tick. It charges the budget, and names the limit that is passed, if any."""
        self._looks += 1
        if self._looks < 3:  # most children are done by then, and psutil is never imported
            return None
        import psutil

        process = self._process = self._process or psutil.Process(self._pid)
        budget, cpu = self.budget, sum(process.cpu_times()[:2])
        (last_budget, last_cpu), self._last = self._last, (budget, cpu)
        if _overflows(self._scratch):
            return "wrote too many files, or too much to them."
        if process.num_threads() > MAX_THREADS:
            return f"started more than {MAX_THREADS} threads."
        if process.memory_info().rss > self._memory * MEGABYTE:
            return f"used more than {self._memory} MB of memory."
        if not budget or budget is not last_budget:
            return None
        budget.cpu += cpu - last_cpu
        budget.waited += TICK * self.waiting
        if self.waiting and process.status() == psutil.STATUS_SLEEPING:
            budget.asleep += TICK * (cpu == last_cpu)
        return budget.overrun()


class Watcher:
    """Calls each of `looks` once a tick. One thread serves all, as starting one is slow."""

    def __init__(self) -> None:
        self.looks: set[Callable[[], None]] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(TICK):
            for look in self.looks.copy():
                look()


def _overflows(scratch: str) -> bool:
    pending, size, count = [scratch], 0, 0
    while pending and count <= MAX_SCRATCH_FILES:
        try:
            for entry in os.scandir(pending.pop()):
                count += 1
                size += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:
            return True  # a folder that hides from the count
    return count > MAX_SCRATCH_FILES or size > MAX_SCRATCH_MEGABYTES * MEGABYTE
