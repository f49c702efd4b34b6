"""Which paths a child may read: those of Python, its packages and this grader's source."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from grader.files import DATA, PACKAGE, REFERENCE

_SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"]
_SYSTEM += ["/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom"]
# torch asks what the processor can do, and older matplotlib lists the system's fonts.
_SYSTEM += ["/proc/cpuinfo", "/sys/devices/system/cpu", "/usr/share/fonts"]
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def package_folders() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(_PACKAGE_FOLDERS)]


def python_roots() -> list[str]:
    """Python, its packages and the system's libraries: a few large trees."""
    libraries = [os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    roots = [*_SYSTEM, *libraries, os.path.dirname(os.__file__), *package_folders()]
    roots.append(str(PACKAGE))
    return sorted({os.path.realpath(root) for root in roots if os.path.exists(root)})


def library_folders(modules: Iterable[str]) -> list[str]:
    """The folders of those of these packages that are imported."""
    packages = [sys.modules.get(name.partition(".")[0]) for name in modules]
    folders = [folder for package in packages for folder in getattr(package, "__path__", [])]
    return sorted(set(map(os.path.realpath, folders)))


def is_within(path: str, trees: Iterable[str]) -> bool:
    return any((path + os.sep).startswith(tree + os.sep) for tree in trees)


def hidden_paths(secrets: Iterable[str]) -> list[str]:
    """The caller's secrets, and the built-in assignments of this and any other install."""
    shipped = [install / folder.name for install in _installs() for folder in (REFERENCE, DATA)]
    return [os.path.realpath(str(path)) for path in (*secrets, REFERENCE, DATA, *shipped)]


def _installs() -> Iterator[Path]:
    """Each copy of this grader in a folder such as /usr/lib/python3.12/site-packages."""
    for root in python_roots():
        if root.endswith("lib") and os.access(root, os.R_OK):
            pythons = [name for name in os.listdir(root) if name.startswith("python3")]
            for python, packages in product(pythons, _PACKAGE_FOLDERS):
                if os.path.isdir(install := Path(root, python, packages, PACKAGE.name)):
                    yield install


def around(path: str, hidden: list[str]) -> Iterator[str]:
    """The largest trees under `path` that hold nothing hidden, since Landlock can only allow."""
    inside = [secret for secret in hidden if is_within(secret, [path])]
    if not inside:
        yield path
    elif path not in inside:
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from around(entry.path, inside)
                continue
            # A link grants its target, which must not be hidden, nor above or below what is.
            target = os.path.realpath(entry.path)
            holds_a_secret = any(is_within(secret, [target]) for secret in hidden)
            if not holds_a_secret and not is_within(target, hidden):
                yield target
