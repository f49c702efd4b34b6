"""Put off the parts of heavy libraries that a check does not use.

Importing scipy.optimize takes longer than all of grading, and most of that goes on other
optimisers and on parts of numpy that scipy only names. Each package here runs its `__init__` only
when it is asked for a name that its shortcuts do not export, or for another of its submodules.
"""

import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Package: the submodules to look in first.
_SHORTCUTS = {
    "scipy.optimize": ["_optimize"],
    "scipy.linalg": ["_misc", "blas", "_cythonized_array_utils", "_decomp_cholesky"],
    "scipy.sparse.linalg": ["_interface"],
    "numpy.f2py": [],
    "numpy.ma": [],
    "numpy.polynomial": [],
    "numpy.testing": [],
}
# What finishes each package that is put off, and the shortcuts that are being imported.
_unfinished: dict[str, Callable[[], None]] = {}
_taking: list[str] = []


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        is_part = name.rpartition(".")[0] in _unfinished and not _taking
        spec = PathFinder.find_spec(name, path) if is_part or name in _SHORTCUTS else None
        if spec:
            spec.loader = (_Part if is_part else _PutOff)(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _PutOff(_Loader):
    def exec_module(self, package: ModuleType) -> None:
        def finish() -> None:
            del _unfinished[package.__name__], vars(package)["__getattr__"], package.__dir__
            self._loader.exec_module(package)

        def look_up(name: str) -> Any:
            is_probe = name.startswith("__") and name != "__all__"  # as `inspect` makes
            if is_probe or (_taking and re.match("_[^_]", name)):  # Python then imports the part
                raise AttributeError(name)
            for shortcut in _SHORTCUTS[package.__name__]:
                module = _take(f"{package.__name__}.{shortcut}")
                if name in getattr(module, "__all__", ()):
                    return getattr(module, name)
            _finish(package.__name__)
            return getattr(package, name)

        def names() -> list[str]:
            _finish(package.__name__)
            return dir(package)

        _unfinished[package.__name__] = finish
        vars(package).update(__getattr__=look_up, __dir__=names)


class _Part(_Loader):
    """A submodule counts on its package's order of imports, so the package comes first."""

    def create_module(self, spec: ModuleSpec) -> Any:
        _finish(spec.name.rpartition(".")[0])
        self._loaded = sys.modules.get(spec.name)
        return self._loaded or self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module is not self._loaded:
            self._loader.exec_module(module)


def _take(shortcut: str) -> ModuleType | None:
    _taking.append(shortcut)
    try:
        return import_module(shortcut) if find_spec(shortcut) else None
    finally:
        _taking.pop()


def _finish(package: str) -> None:
    if finish := _unfinished.get(package):
        finish()
