"""Which modules are imported before a child is confined, so that many children share the cost."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

# A preloaded module runs unconfined, so a student's imports can ask only for these.
_SAFE = [
    "numpy",
    "pandas",
    "matplotlib.pyplot",
    "scipy.stats",
    "scipy.optimize",
    "scipy.special",
    "scipy.linalg",
    "scipy.sparse",
    "scipy",
    "numpy.random",
    "random",
]
_BUILT_ON_NUMPY = {"numpy", "pandas", "scipy", "matplotlib", "seaborn", "sklearn", "torch"}
# What a library imports only on first use, which would then count as the student's time.
_IMPORTED_ON_FIRST_USE = {
    "matplotlib": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
    "torch": ["torch._dynamo"],  # by every optimiser
}


def modules_for(trusted: Iterable[str], students: Iterable[str]) -> tuple[str, ...]:
    """What to preload for one child. Lists that start alike share those imports, so the order is
    fixed, and the assignment's modules come before the student's."""
    wanted = set(students)
    safe = [name for name in _SAFE if name in wanted]
    return tuple(
        dict.fromkeys([*_numpy_first(sorted(trusted, key=_libraries_first)), *_numpy_first(safe)])
    )


def _libraries_first(module: str) -> tuple[bool, str]:
    """Children that differ only in the grader's own modules then share the libraries."""
    return module.startswith("grader."), module


def _numpy_first(modules: list[str]) -> list[str]:
    needs_numpy = any(name.partition(".")[0] in _BUILT_ON_NUMPY for name in modules)
    return ["numpy", *modules] if needs_numpy else modules


def preload(module: str) -> None:
    with suppress(Exception):  # a child that needs it will meet the error, and report it
        import_module(module)
        for companion in _IMPORTED_ON_FIRST_USE.get(module.partition(".")[0], []):
            import_module(companion)
