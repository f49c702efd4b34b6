"""Start children as new interpreters, where there is no safe fork: macOS and Windows."""

import gc
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from grader.files import PACKAGE
from grader.sandbox import entry, readable, scratch
from grader.sandbox.child import Process
from grader.sandbox.confine import Confiner

# What an interpreter may need in order to start. A child drops these too.
_PASSED_ON = ("OPENBLAS_", "LD_LIBRARY_PATH", "SYSTEMROOT", "TMPDIR")
_SANDBOX_EXEC = "/usr/bin/sandbox-exec"


def start_python(code: str, wrapper: list[str] | None = None, **options: Any) -> Any:
    """Run `code` in a new interpreter that finds our packages and inherits no secrets."""
    path = [each for each in sys.path if each not in ("", os.getcwd())] + [str(PACKAGE.parent)]
    environment = {name: os.environ[name] for name in os.environ if name.startswith(_PASSED_ON)}
    environment |= scratch.ONE_THREAD | {"PYTHONHASHSEED": "0"}
    prelude = f"import gc, sys; gc.disable(); sys.path[:] = {path!a}"
    command = [*(wrapper or []), sys.executable, "-c", f"{prelude}; {code}"]
    return subprocess.Popen(command, env=environment, **options)


class Spawner:
    def __init__(self, secrets: list[str]) -> None:
        self._secrets = secrets
        self._folders = scratch.Scratch()
        self._sweeper = start_python(
            f"from grader.sandbox.scratch import sweep; sweep({self._folders.root!a})",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def start(self, memory: int, imports: list[str]) -> Process:
        folder = self._folders.new()
        arguments = f"{self._secrets!a}, {folder!a}, {memory}, {os.getpid()}"
        wrapped = sys.platform == "darwin" and os.path.exists(_SANDBOX_EXEC)
        child = start_python(
            f"from grader.sandbox.spawning import serve; serve({arguments})",
            [_SANDBOX_EXEC, "-p", seatbelt_profile(self._secrets, folder)] if wrapped else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            start_new_session=True,
        )

        def reap(pid: int, wants_status: bool) -> int:
            status: int = child.wait()
            scratch.remove(folder)
            return status

        return Process(child.stdin, child.stdout, reap)

    def close(self) -> None:
        self._sweeper.communicate()


def seatbelt_profile(secrets: list[str], folder: str) -> str:
    """The rules for macOS's sandbox-exec, where the last rule that matches decides."""

    def trees(*paths: str) -> str:
        quoted = (json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
        return " ".join(f"(subpath {path})" for path in quoted)

    system = ["/System/Library", "/System/Volumes/Preboot", "/private/var/db", "/usr/share"]
    libraries = ["/opt/homebrew/Cellar", "/usr/local/Cellar", "/dev/urandom"]
    python = [sys.base_prefix, sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")]
    # The profile binds from the interpreter's start, so the engine has to stay readable.
    spared = (str(PACKAGE), *map(str, PACKAGE.parents), *map(str, Path(sys.prefix).parents))
    hidden = [path for path in readable.hidden_paths(secrets) if path not in spared]
    allowed = [*system, *libraries, *python, *readable.python_roots(), str(PACKAGE)]
    return f"""(version 1)
        (deny default)
        (allow process-exec sysctl-read file-read-metadata)
        (allow file-read* (literal "/") (literal {json.dumps(str(PACKAGE.parent))}))
        (deny sysctl-read (sysctl-name-prefix "kern.procargs")) ; other processes' environments
        (allow file-read* file-map-executable {trees(*allowed)})
        (deny file-read-data {trees(*hidden)})
        (allow file-read* file-write* {trees(folder, os.devnull)})"""


def serve(secrets: list[str], folder: str, memory: int, judge: int) -> None:
    """The life of a spawned child."""
    with open(os.dup(0), "rb") as incoming, open(os.dup(1), "wb") as outgoing:
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        entry.prepare()
        means = Confiner(secrets, os.path.dirname(folder)).confine(folder, memory)
        if sys.platform != "linux":  # Linux ends an orphan by itself
            threading.Thread(target=_end_with, args=[judge], daemon=True).start()
        gc.enable()
        try:
            entry.run(incoming, outgoing, means)
        finally:
            os._exit(1)  # as a forked child does, without waiting for the student's threads


def _end_with(judge: int) -> None:
    import psutil

    psutil.Process(judge).wait()
    os._exit(1)
