"""The folders that children may write in, and the environment that they see."""

import os
import sys
import time
from contextlib import suppress
from itertools import count

DECOY = "decoy"  # a private file beside the scratch folders, for the canary to try
# numpy would start a thread for each core: slow to start, and unsafe to fork.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def child_environment() -> dict[str, str]:
    """Libraries find their settings, and a child's own folder, which is its current one."""
    kept = [name for name in os.environ if name.startswith(("OPENBLAS_", "SYSTEMROOT"))]
    own = dict.fromkeys(["HOME", "TMPDIR", "TEMP", "USERPROFILE"], os.curdir)
    return {name: os.environ[name] for name in kept} | own | ONE_THREAD | {"MPLBACKEND": "agg"}


class Scratch:
    """A temporary folder that holds one empty folder for each child."""

    def __init__(self) -> None:
        import tempfile

        self.root = os.path.realpath(tempfile.mkdtemp(prefix="grade-"))
        os.chmod(self.root, 0o711)  # a child under a second user id must pass through
        os.close(os.open(os.path.join(self.root, DECOY), os.O_CREAT | os.O_WRONLY, 0o600))
        self._numbers = count()

    def new(self) -> str:
        folder = os.path.join(self.root, str(next(self._numbers)))
        os.mkdir(folder, 0o700)
        return folder


def sweep(root: str) -> None:
    """In a process of its own: remove the folders once the grader has ended, or was killed."""
    sys.stdin.read()
    for _ in range(50):
        with suppress(OSError):  # a child may live, and write, a moment longer
            remove(root)
            return
        time.sleep(0.1)


def remove(folder: str) -> None:
    """Remove a tree however a student left it: locked, or deeper than any path can name."""
    pending = [folder]
    while pending:
        try:
            os.rmdir(pending[-1])
        except FileNotFoundError:
            pass
        except OSError:
            current = pending[-1]
            entries = list(os.scandir(current))
            if not entries:
                raise
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                    continue
                os.chmod(entry.path, 0o700)
                pending.append(os.path.join(folder, os.urandom(8).hex()))
                os.rename(entry.path, pending[-1])
            continue
        pending.pop()
