"""The judge's handle on one child: talk to it, hold it to its limits, end it."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar

from msgspec import Struct, msgpack

from grader.errors import GradeError
from grader.sandbox import channel, entry
from grader.sandbox.channel import Message
from grader.sandbox.limits import Budget, Meter, Watcher

Reply = TypeVar("Reply")


class Stopped(BaseException):
    """The child is gone. The message completes "Your code …". No author's check may catch it."""


class Process(Struct):
    input: IO[bytes]
    output: IO[bytes]
    # Collects an ended process by its id, and gives its exit status if that is wanted.
    reap: Callable[[int, bool], int]

    def close_pipes(self) -> None:
        for pipe in (self.input, self.output):
            with suppress(OSError):
                pipe.close()


class Child:
    def __init__(self, process: Process, memory: int, watcher: Watcher, module: str) -> None:
        self.memory, self.alive = memory, True
        self._process, self._watcher = process, watcher
        self._overrun: str | None = None
        self._killing = threading.Lock()
        try:
            channel.send(process.input, entry.Serve(module))
            # No student code has run yet, so this one message can be believed.
            self.ready: entry.Ready = channel.receive(process.output, entry.ready)
        except (EOFError, OSError, ValueError):
            self._process.close_pipes()
            raise GradeError(
                "The grader could not start a process for the code. "
                "Check free memory and space in the temporary folder, then run `grade doctor`."
            ) from None
        self._meter = Meter(self.ready.pid, self.ready.scratch, memory)
        watcher.looks.add(self._look)

    def send(self, message: Message, budget: Budget) -> None:
        self._exchange(budget, channel.send, self._process.input, message)

    def receive(self, decoder: "msgpack.Decoder[Reply]", budget: Budget) -> Reply:
        reply: Reply = self._exchange(
            budget, channel.receive, self._process.output, decoder, channel.MAX_REPLY
        )
        return reply

    def reject(self) -> Stopped:
        self.end()
        return Stopped("wrote to the grader's own channel.")

    def end(self, wants_status: bool = False) -> int:
        if not self.alive:
            return 0
        self._watcher.looks.discard(self._look)
        with self._killing:
            self._kill()
            self.alive = False
        self._process.close_pipes()
        return self._process.reap(self.ready.pid, wants_status)

    def _exchange(self, budget: Budget, step: Callable[..., Any], *arguments: object) -> Any:
        """Reads and writes block. When a limit is passed, the watcher's kill releases them."""
        self._meter.budget, self._meter.waiting = budget, True
        try:
            return step(*arguments)
        except ValueError:
            raise self.reject() from None
        except (EOFError, OSError):
            status = self.end(wants_status=True)
            raise Stopped(self._overrun or _describe_exit(status)) from None
        finally:
            self._meter.waiting = False

    def _kill(self) -> None:
        if "seccomp" not in self.ready.means:  # it may have started processes
            import psutil

            with suppress(psutil.Error):
                for descendant in psutil.Process(self.ready.pid).children(recursive=True):
                    descendant.kill()
        with suppress(OSError):
            os.kill(self.ready.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _look(self) -> None:
        """In the watcher's thread, which serves other children too and so must not fail."""
        with suppress(Exception):  # a child that cannot be watched does not run on
            self._overrun = self._meter.overrun()
            if not self._overrun:
                return
        self._watcher.looks.discard(self._look)
        with self._killing:
            if self.alive:
                self._kill()


def _describe_exit(status: int) -> str:
    if 0 <= status < 256:
        return "ended the program instead of returning a value."
    return "crashed the Python interpreter."
