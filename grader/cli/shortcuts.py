"""Put off the parts of heavy libraries that a check does not use.

Importing scipy.optimize takes longer than all of grading, and most of that goes on other
optimisers and on parts of numpy that scipy only names. Each package here runs its `__init__` only
when it is asked for a name that its shortcuts do not export, so behaviour is unchanged.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Package: the submodules to look in first.
_SHORTCUTS = {
    "scipy.optimize": "._optimize",
    "scipy.linalg": "._misc .blas ._cythonized_array_utils ._decomp_cholesky",
    "scipy.sparse.linalg": "._interface",
} | dict.fromkeys(["numpy.f2py", "numpy.testing", "numpy.ma", "numpy.polynomial"], "")


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SHORTCUTS else None
        if spec:
            spec.loader = _Deferring(spec.loader)  # type: ignore[assignment]
        return spec


class _Deferring:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, package: ModuleType) -> None:
        def look_up(name: str) -> Any:
            if name.startswith("_") and name != "__all__":
                raise AttributeError(name)  # a private submodule, which Python then imports
            for shortcut in _SHORTCUTS[package.__name__].split():
                submodule = package.__name__ + shortcut
                module = find_spec(submodule) and import_module(submodule)
                if name in getattr(module, "__all__", ()):
                    return getattr(module, name)
            del vars(package)["__getattr__"]
            self._loader.exec_module(package)
            return getattr(package, name)

        vars(package)["__getattr__"] = look_up
