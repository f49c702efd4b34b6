"""What a child does to itself before it meets student code."""

import os
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path

from grader.sandbox import readable
from grader.sandbox.scratch import child_environment

if sys.platform != "win32":
    import resource
if sys.platform == "linux":
    from grader.sandbox import linux, seccomp

MEGABYTE = 1 << 20
# Libraries reserve far more address space than they use. The judge watches real use; this
# margin only lets the kernel refuse a huge request at once.
_RESERVED = 1024 * MEGABYTE
_MAX_FILE = 16 * MEGABYTE
_MAX_OPEN_FILES = 64
_MAX_CPU_SECONDS = 900  # should the judge itself be gone
_SPARE_USER_IDS = range(61000, 65000)


class Confiner:
    """Made once, ahead of many children, since the list of Python's files is long."""

    def __init__(self, secrets: list[str], scratch_root: str) -> None:
        environment = child_environment()
        os.environ.clear()
        os.environ.update(environment)
        sys.path[:] = [entry for entry in sys.path if os.path.isabs(entry)]
        os.chdir(scratch_root)
        if sys.platform != "linux":
            return
        self.filter = seccomp.build()
        self.landlock = linux.landlock_version()
        if not self.landlock:
            return
        roots, hidden = readable.python_roots(), readable.hidden_paths(secrets)
        null = (os.devnull, linux.READ | linux.WRITE)
        files = {path for root in roots for path in readable.around(root, hidden)}
        allowed = [(path, linux.READ) for path in files]
        # An import lists these folders, which shows names and no contents.
        listed = [*readable.package_folders(), os.path.dirname(os.__file__)]
        allowed += [(folder, linux.READ_DIR) for folder in listed]
        # Children share this long rule set. Each adds a short one, and may do what both allow:
        # read Python's files, and use its own scratch folder but no other child's.
        allowed += [null, (scratch_root, linux.READ | linux.WRITE)]
        self.shared_rules = linux.landlock_rules(self.landlock, allowed)
        linked = [path for path in files if not path.startswith(tuple(roots))]
        self.roots = [null, *((path, linux.READ) for path in [*roots, *linked])]

    def confine(self, scratch: str, memory: int) -> list[str]:
        """Confine this process for good, and name the means that were used."""
        os.chdir(scratch)
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = scratch
        if sys.platform != "win32":
            _limit_resources(memory)
        return self._restrict(scratch) if sys.platform == "linux" else []

    def _restrict(self, scratch: str) -> list[str]:
        means, parent = [], os.getppid()
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        if self.landlock:
            own = [(scratch, linux.READ | linux.WRITE), *self.roots]
            own_rules = linux.landlock_rules(self.landlock, own)
            linux.enforce(self.shared_rules)
            linux.enforce(own_rules)
            means.append(f"Landlock {self.landlock}")
        elif os.geteuid() == 0 and _open_to_all(os.__file__, *readable.package_folders(), scratch):
            user = _SPARE_USER_IDS[os.getpid() % len(_SPARE_USER_IDS)]
            with suppress(OSError):  # a container may map no ids but root's
                os.chown(scratch, user, user)
                os.setgroups([])
                os.setresgid(user, user, user)
                os.setresuid(user, user, user)
                means.append("a second user id (what is open to all users stays open)")
        linux.drop_capabilities()
        # A change of user id clears this, so it comes after.
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
        if self.filter:
            with suppress(OSError):  # the canary will report what is missing
                seccomp.enforce(self.filter)
                means.append("seccomp")
        return means


def _open_to_all(*paths: str) -> bool:
    """Whether another user could reach these paths. If not, right code would fail to import."""
    folders = {folder for path in paths for folder in Path(path).resolve().parents}
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in folders if folder.exists())


def _limit_resources(memory: int) -> None:
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: _MAX_CPU_SECONDS,
        resource.RLIMIT_FSIZE: _MAX_FILE,
        resource.RLIMIT_NOFILE: _MAX_OPEN_FILES,
    }
    if sys.platform == "linux":  # macOS refuses any useful limit on address space
        with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as sizes:
            mapped = int(sizes.read(100).split()[0]) * resource.getpagesize()
            limits[resource.RLIMIT_AS] = mapped + memory * MEGABYTE + _RESERVED
    for kind, limit in limits.items():
        with suppress(ValueError):  # a stricter limit is already in force
            resource.setrlimit(kind, (limit, limit))
