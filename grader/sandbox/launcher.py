"""Starts confined children, and proves that they are confined."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from grader.errors import GradeError
from grader.files import REFERENCE
from grader.sandbox import entry, forking, scratch
from grader.sandbox.canary import Overrun, Probe, probed
from grader.sandbox.child import Child, Process, Stopped
from grader.sandbox.limits import DEFAULT_MEMORY, Budget, Watcher


class Confinement(Struct):
    means: list[str]
    # Each promise, and whether it held when the canary tried to break it.
    held: dict[str, bool]

    @property
    def gaps(self) -> list[str]:
        return [promise.replace("cannot", "can").replace("none of ", "") for promise in self._lost]

    @property
    def holds(self) -> bool:
        return not self._lost

    @property
    def _lost(self) -> list[str]:
        return [promise for promise, held in self.held.items() if not held]


class _Starter(Protocol):
    def start(self, memory: int, imports: list[str]) -> Process: ...
    def close(self) -> None: ...


class Launcher:
    """`secrets` are paths that no child may read, even where they lie among Python's files.
    `ahead` children are forked at once, to get ready while the caller does other work."""

    def __init__(self, secrets: Iterable[Path] = (), ahead: int = 0) -> None:
        self._secrets = [os.path.realpath(path) for path in secrets]
        self._scratch_root: str | None = None
        self._starter: _Starter
        if forking.available():
            self._starter = forking.Forker(self._secrets, ahead)
        else:
            from grader.sandbox.spawning import Spawner

            self._starter = Spawner(self._secrets)
        self._watcher = Watcher()

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._watcher.close()
        self._starter.close()
        if self._scratch_root:  # still there only if the fork server was killed
            scratch.remove(self._scratch_root)

    def start(
        self, memory: int = DEFAULT_MEMORY, imports: Iterable[str] = (), module: str = entry.RUNNER
    ) -> Child:
        """`imports` are modules that the child is likely to need; `module` serves its pipes."""
        child = Child(self._starter.start(memory, list(imports)), memory, self._watcher, module)
        self._scratch_root = os.path.dirname(child.ready.scratch)
        return child

    def confinement(self) -> Confinement:
        return self._confinement

    def try_limits(self) -> dict[str, bool]:
        """Run past the limits on time and memory, by little enough to be harmless if they fail."""
        held = {}
        for limit, budget in {"time": Budget(0.2), "memory": Budget(10)}.items():
            child, promise = (
                self.start(200, module=entry.CANARY),
                f"is stopped at its {limit} limit",
            )
            try:
                child.send(Overrun(limit), budget)
                held[promise] = child.receive(probed, budget).held[""]
            except Stopped:
                held[promise] = True
            child.end()
        return held

    @cached_property
    def _confinement(self) -> Confinement:
        files = [file for path in (*self._secrets, str(REFERENCE)) if (file := _a_file_in(path))]
        canary, budget = self.start(module=entry.CANARY), Budget(10)
        try:
            canary.send(Probe(list(map(os.fsencode, files)), os.getpid()), budget)
            return Confinement(canary.ready.means, canary.receive(probed, budget).held)
        except Stopped as stop:
            raise GradeError(f"The test of confinement {stop} Run the command again.") from None
        finally:
            canary.end()


def _a_file_in(path: str) -> str | None:
    if os.path.isfile(path):
        return path
    for folder, folders, files in os.walk(path):
        if "pyvenv.cfg" in files:  # a virtual environment within a course folder is no secret
            folders.clear()
            continue
        for name in files:
            if not os.path.islink(file := os.path.join(folder, name)):
                return file
    return None
