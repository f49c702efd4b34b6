"""Delay the parts of heavy libraries that a check does not use, in the grader's own process.

Importing scipy.optimize takes longer than all of grading, and three quarters of that goes on other
optimisers and on parts of numpy that scipy only names. So a package listed here starts out empty:

    from scipy.optimize import fmin_ncg    # imports only scipy.optimize._optimize
    from scipy.optimize import minimize    # not found there, so the whole package is imported
"""

import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Each lazy package, with the submodules in which to look for a name first.
_LAZY_PACKAGES = {
    "scipy.optimize": ["_optimize"],
    "scipy.linalg": ["_misc", "blas", "_cythonized_array_utils", "_decomp_cholesky"],
    "scipy.sparse.linalg": ["_interface"],
    "numpy.f2py": [],
    "numpy.ma": [],
    "numpy.polynomial": [],
    "numpy.testing": [],
}
# Those submodules are private, so a newer scipy is imported as usual. A test then fails, until
# someone has tried that version and raised this.
_NEWEST_SCIPY = (1, 17)
# For each package whose `__init__` has not run yet, the function that runs it.
_delayed: dict[str, Callable[[], None]] = {}
# The submodules that are being imported without their package's `__init__`.
_importing_alone: list[str] = []


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        loader: Any
        if name.rpartition(".")[0] in _delayed and not _importing_alone:
            loader = _SubmoduleLoader
        elif name in _LAZY_PACKAGES and not _is_of_untried_scipy(name):
            loader = _LazyLoader
        else:
            return None
        if spec := PathFinder.find_spec(name, path):
            spec.loader = loader(spec.loader)
        return spec


def _is_of_untried_scipy(package: str) -> bool:
    if not package.startswith("scipy."):
        return False
    major, minor = sys.modules["scipy"].__version__.split(".")[:2]
    return (int(major), int(minor)) > _NEWEST_SCIPY


class _WrappedLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _LazyLoader(_WrappedLoader):
    def exec_module(self, package: ModuleType) -> None:
        def run_init() -> None:
            del _delayed[package.__name__], vars(package)["__getattr__"], package.__dir__
            self._loader.exec_module(package)

        def names() -> list[str]:
            _import_fully(package.__name__)
            return dir(package)

        _delayed[package.__name__] = run_init
        vars(package).update(__getattr__=lambda name: _look_up(package, name), __dir__=names)


class _SubmoduleLoader(_WrappedLoader):
    """Any other submodule relies on its package's order of imports, so the package comes first."""

    def create_module(self, spec: ModuleSpec) -> Any:
        _import_fully(spec.name.rpartition(".")[0])
        self._loaded = sys.modules.get(spec.name)
        return self._loaded or self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module is not self._loaded:
            self._loader.exec_module(module)


def _look_up(package: ModuleType, name: str) -> Any:
    is_introspection = name.startswith("__") and name != "__all__"  # as by `inspect`
    # For `from . import _private`, the error makes Python import that submodule.
    is_private_submodule = _importing_alone and re.match("_[^_]", name)
    if is_introspection or is_private_submodule:
        raise AttributeError(name)
    for submodule in _LAZY_PACKAGES[package.__name__]:
        module = _import_alone(f"{package.__name__}.{submodule}")
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
    _import_fully(package.__name__)
    return getattr(package, name)


def _import_alone(submodule: str) -> ModuleType | None:
    _importing_alone.append(submodule)
    try:
        return import_module(submodule) if find_spec(submodule) else None
    finally:
        _importing_alone.pop()


def _import_fully(package: str) -> None:
    if run_init := _delayed.get(package):
        run_init()
