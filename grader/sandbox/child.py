"""The judge's handle on one child: talk to it, watch what it uses, end it."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar

from msgspec import Struct

from grader.errors import GradeError
from grader.sandbox import protocol
from grader.sandbox.confine import MEGABYTE
from grader.sandbox.protocol import Message

TICK = 0.05
# Time is counted in CPU seconds, so that a busy machine fails nobody. Sleeping uses none, so it
# has an allowance of the same size, and the wall clock is only the last resort.
WALL_FACTOR = 20
MAX_SCRATCH_MEGABYTES = 64
MAX_SCRATCH_FILES = 1000
MAX_THREADS = 200  # each takes one of the machine's process ids

Reply = TypeVar("Reply")


class Stopped(BaseException):
    """The child is gone. The message completes "Your code …". No author's check may catch it."""


class Process(Struct):
    input: IO[bytes]
    output: IO[bytes]
    # Collects an ended process by its id, and gives its exit status if that is wanted.
    reap: Callable[[int, bool], int]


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


class Child:
    def __init__(self, process: Process, memory: int) -> None:
        self.memory = memory
        self._process = process
        self._budget: Budget | None = None
        self._waiting = False
        self._overrun: str | None = None
        self._ended = threading.Event()
        self._killing = threading.Lock()
        try:
            # No student code has run yet, so this one message can be believed.
            self.ready: protocol.Ready = protocol.receive(process.output, protocol.replies)
        except (EOFError, ValueError):
            self._close_pipes()
            raise GradeError(
                "The grader could not start a process for the code. "
                "Check free memory and space in the temporary folder, then run `grade doctor`."
            ) from None
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    def send(self, message: Message, budget: Budget) -> None:
        self._exchange(budget, protocol.send, self._process.input, message)

    def receive(self, kind: type[Reply] | tuple[type[Reply], ...], budget: Budget) -> Reply:
        reply = self._exchange(
            budget, protocol.receive, self._process.output, protocol.replies, protocol.MAX_REPLY
        )
        if not isinstance(reply, kind):
            raise self.reject()
        return reply

    def reject(self) -> Stopped:
        self.end()
        return Stopped("wrote to the grader's own channel.")

    def end(self, wants_status: bool = False) -> int:
        if not self.alive:
            return 0
        with self._killing:
            self._kill()
            self._ended.set()
        self._close_pipes()
        return self._process.reap(self.ready.pid, wants_status)

    def _exchange(self, budget: Budget, step: Callable[..., Any], *arguments: object) -> Any:
        """Reads and writes block. When a limit is passed, the watcher's kill releases them."""
        self._budget, self._waiting = budget, True
        try:
            return step(*arguments)
        except ValueError:
            raise self.reject() from None
        except (EOFError, OSError):
            status = self.end(wants_status=True)
            raise Stopped(self._overrun or _describe_exit(status)) from None
        finally:
            self._waiting = False

    def _close_pipes(self) -> None:
        for pipe in (self._process.input, self._process.output):
            with suppress(OSError):
                pipe.close()

    def _kill(self) -> None:
        if "seccomp" not in self.ready.means:  # it may have started processes
            import psutil

            with suppress(psutil.Error):
                for descendant in psutil.Process(self.ready.pid).children(recursive=True):
                    descendant.kill()
        with suppress(OSError):
            os.kill(self.ready.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _watch(self) -> None:
        # Most children are done before the first look, and then psutil is never imported.
        if self._ended.wait(2 * TICK):
            return
        import psutil

        last_budget, last_cpu = None, 0.0
        with suppress(psutil.Error, OSError):
            process = psutil.Process(self.ready.pid)
            while not self._overrun:
                budget, cpu = self._budget, sum(process.cpu_times()[:2])
                if budget and budget is last_budget:
                    budget.cpu += cpu - last_cpu
                    budget.waited += TICK * self._waiting
                    if self._waiting and process.status() == psutil.STATUS_SLEEPING:
                        budget.asleep += TICK * (cpu == last_cpu)
                    self._overrun = budget.overrun()
                if process.memory_info().rss > self.memory * MEGABYTE:
                    self._overrun = f"used more than {self.memory} MB of memory."
                if process.num_threads() > MAX_THREADS:
                    self._overrun = f"started more than {MAX_THREADS} threads."
                if _overflows(self.ready.scratch):
                    self._overrun = "wrote too many files, or too much to them."
                last_budget, last_cpu = budget, cpu
                if not self._overrun and self._ended.wait(TICK):
                    return
        with self._killing:  # a child that cannot be watched does not run on
            if self.alive:
                self._kill()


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


def _describe_exit(status: int) -> str:
    if 0 <= status < 256:
        return "ended the program instead of returning a value."
    return "crashed the Python interpreter."
