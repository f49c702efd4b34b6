"""Worker processes on this machine. One that dies is replaced, and its student tried again."""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from grader.classroom.desk import ATTEMPTS, Desk, Done, Job, Outcomes, Refusal, Task, describe

# A fork starts with the imports done. It never runs students' code: the sandbox has a clean parent.
if sys.platform == "linux":
    _PROCESSES = multiprocessing.get_context("fork")
else:
    _PROCESSES = multiprocessing.get_context("spawn")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A container sees all its host's cores, however few it may use.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def on_this_machine(size: int, job: Job, tasks: Iterator[Task]) -> Outcomes:
    """Each worker holds one task, so a student who hangs keeps nobody else waiting."""
    idle: list[_Worker] = []
    busy: dict[object, _Worker] = {}
    # A worker and its children take turns, which is quicker on one core than across two.
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    cores = cores if len(cores) == size else set()

    def assign(task: Task, attempt: int) -> None:
        free = cores - {worker.core for worker in busy.values()}
        worker = idle.pop() if idle else _Worker(job, min(free, default=None))
        busy[worker.pipe] = worker
        worker.give(task, attempt)

    try:
        finished: list[tuple[Task, Done | str]] = []
        while True:
            while len(busy) < size and (task := next(tasks, None)):
                assign(task, 1)
            # The workers have their next tasks before the caller spends time on these.
            yield from finished
            if not busy:
                return
            finished = []
            for pipe in wait([worker.pipe for worker in busy.values()]):
                worker = busy.pop(pipe)
                reply = worker.reply()
                if isinstance(reply, Done):
                    idle.append(worker)
                else:
                    worker.end()
                if isinstance(reply, Refusal):
                    raise reply
                if isinstance(reply, str) and worker.attempt < ATTEMPTS:
                    assign(worker.task, worker.attempt + 1)
                else:
                    finished.append((worker.task, reply))
    finally:
        for worker in busy.values():
            worker.process.kill()
        for worker in idle:
            worker.give(None)
        for worker in [*idle, *busy.values()]:
            worker.end()


class _Worker:
    task: Task

    def __init__(self, job: Job, core: int | None) -> None:
        self.core = core
        self.pipe, theirs = _PROCESSES.Pipe()
        self.process = _PROCESSES.Process(target=_serve, args=(job, theirs, core), daemon=True)
        self.process.start()
        theirs.close()

    def give(self, task: Task | None, attempt: int = 0) -> None:
        """None dismisses the worker. If it has died, its reply says so."""
        if task:
            self.task, self.attempt = task, attempt
        with suppress(OSError):
            self.pipe.send(task)

    def reply(self) -> Done | Refusal | str:
        try:
            reply: Done | Refusal | str = self.pipe.recv()
        except (EOFError, OSError):
            reply = "its worker process was killed."
        return reply

    def end(self) -> None:
        self.process.join(5)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(job: Job, pipe: Connection, core: int | None) -> None:
    if core is not None:
        os.sched_setaffinity(0, {core})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with closing(Desk(job)) as desk:
            while task := pipe.recv():
                pipe.send(desk.grade(task))
    except Exception as error:
        with suppress(OSError):
            pipe.send(error if isinstance(error, Refusal) else describe(error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
