"""Which paths count as Python's own files."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.files import DATA, PACKAGE, REFERENCE

_SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"]
_SYSTEM += ["/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom"]


def package_folders() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]


def python_roots() -> list[str]:
    """Python, its packages and the system's libraries: a few large trees."""
    libraries = [os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    roots = [*_SYSTEM, *libraries, os.path.dirname(os.__file__), *package_folders()]
    return sorted({os.path.realpath(root) for root in roots if os.path.exists(root)})


def hidden_paths(secrets: Iterable[str]) -> list[str]:
    """The caller's secrets, this grader, and any other install of it within those trees."""
    installs = [
        install
        for root in python_roots()
        if root.endswith("lib")
        for install in Path(root).glob(f"python3*/*-packages/{PACKAGE.name}")
    ]
    return [os.path.realpath(str(path)) for path in (*secrets, PACKAGE, REFERENCE, DATA, *installs)]


def around(path: str, hidden: list[str]) -> Iterator[str]:
    """The largest trees under `path` that hold nothing hidden, since Landlock can only allow."""
    inside = [secret for secret in hidden if (secret + os.sep).startswith(path + os.sep)]
    if not inside:
        yield path
    elif path not in inside:
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from around(entry.path, inside)
                continue
            # A link grants its target, which must not be hidden, nor above or below what is.
            target = os.path.realpath(entry.path)
            if all(os.path.commonpath([target, s]) not in (target, s) for s in hidden):
                yield target
