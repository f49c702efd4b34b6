"""One student's modules: which of them an import means, and which step a name means."""

import ast
import builtins
import posixpath
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from operator import attrgetter

from msgspec import Struct

from grader.submission.imports import Import, root
from grader.submission.lifting import lift
from grader.submission.module import END, Module, Step

# What a browser or Canvas adds to the name of a second upload: "hw (1)", "hw-1".
_COPY = re.compile(r"(?: ?\((\d{1,3})\)|-(\d{1,3}))$")
# A student's file with one of these names is a slip; the import means the real thing.
_LIBRARIES = {"numpy", "scipy", "pandas", "matplotlib", "sklearn"}
_INSTALLED = (sys.stdlib_module_names | _LIBRARIES) - {"code", "test", "statistics"}
# The builtins that `from numpy import *` and its like replace.
_SHADOWED = {"abs", "all", "any", "bool", "divmod", "max", "min", "pow", "round", "sum"}
FOR_DISPLAY = {"matplotlib", "mpl_toolkits", "seaborn", "plotly", "tkinter", "turtle", "IPython"}
by_index = attrgetter("index")


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def copy_number(path: str) -> int:
    found = _COPY.search(_stem(path))
    return int(found[1] or found[2]) if found else 0


def link(modules: list[Module]) -> "Project":
    """Readies and names the modules, and points each import at the one that it means."""
    # Students extend sys.path and zip whole folders, so any tail of a path may name it.
    by_tail: dict[str, list[Module]] = defaultdict(list)
    for number, module in enumerate(modules):
        lift(module)
        # A name that is no package's, and that still shows in an error which file is meant.
        module.name = re.sub(r"[^A-Za-z0-9]", "_", f"_{number}_{module.source.path[-40:]}")
        parts = _COPY.sub("", _stem(module.source.path)).removesuffix("/__init__").split("/")
        for start in range(len(parts)):
            by_tail[".".join(parts[start:])].append(module)
    for module in modules if len(modules) > 1 else ():
        for imported in (each for step in module.steps for each in step.names.imports):
            if root(imported.source) not in _INSTALLED:
                _resolve(imported, module, by_tail)
    return Project(modules)


def _resolve(imported: Import, importer: Module, by_tail: dict[str, list[Module]]) -> None:
    def likelihood(module: Module) -> tuple[int, int, bool, int]:
        path = module.source.path
        shared = posixpath.commonpath([importer.source.path, path])
        return len(shared), -path.count("/"), path.endswith(".py"), copy_number(path)

    def nearest(tail: str, binding: str = "") -> Module | None:
        others = (m for m in by_tail.get(tail, []) if not binding or binding in m.bindings)
        return max((m for m in others if m is not importer), key=likelihood, default=None)

    source, name = imported.source.lstrip("."), imported.alias.name
    package = nearest(source)
    if isinstance(imported.node, ast.Import):
        imported.target, imported.whole = package, True
    elif not _offers(package, name) and (inner := nearest(f"{source}.{name}".lstrip("."))):
        imported.target, imported.whole = inner, True
    else:
        # The first part may be the folder that was handed in, by its old name; yet `torch.utils`
        # is not the student's utils.py.
        imported.target = package or nearest(source.partition(".")[2], binding=name)


def _offers(package: Module | None, name: str) -> bool:
    """`from a import b` means a/b.py, unless a binds `b` to something else."""
    bound = package and package.bindings.get(name)
    return bool(bound and not (bound[-1].imported and bound[-1].imported.spell(name) == name))


class Project(Struct):
    modules: list[Module]
    # The binding that is graded for (module, name): later ones are left out.
    chosen: dict[tuple[Module, str], Step] = {}

    def names(self) -> set[str]:
        """The functions and classes defined or imported by name, broken ones too."""
        steps = (step for module in self.modules for step in module.steps)
        defining = (s for s in steps if s.callable and not isinstance(s.node, ast.Import))
        return {name for step in defining for name in step.names.now.bound} - {"*"}

    def visible(self, module: Module, name: str, horizon: int) -> int:
        """How many of the name's bindings count before `horizon`."""
        if chosen := self.chosen.get((module, name)):
            horizon = min(horizon, chosen.index + 1)
        return bisect_left(module.bindings.get(name, ()), horizon, key=by_index)

    def binding(self, module: Module, name: str, horizon: int = END) -> Step | None:
        """The last step before `horizon` that binds the name, be it a star import."""
        count = self.visible(module, name, horizon)
        last = module.bindings[name][count - 1] if count else None
        if not module.stars or (module, name) in self.chosen:
            return last
        later = reversed(_stars_between(module, last, horizon))
        return next((star for star in later if _exports(star, name)), last)

    def origin(self, module: Module, name: str, horizon: int = END) -> Step | None:
        """Like `binding`, but goes on through imports of the student's own modules."""
        for _ in self.modules:
            step = self.binding(module, name, horizon)
            if not (step and step.imported and step.imported.target) or step.imported.whole:
                return step
            module, name, horizon = step.imported.target, step.imported.original(name), END
        return None

    def library_stars(self, module: Module, name: str, horizon: int = END) -> list[Step]:
        """The star imports of installed packages that may bind or shadow the name."""
        last = self.binding(module, name, horizon)
        shadowable = last and last.imported and isinstance(last.node, ast.ImportFrom)
        sure = None if last and last.parent else last  # one in a block may not run
        if (sure and not shadowable) or (name in vars(builtins) and name not in _SHADOWED):
            return []
        stars = [star for star in _stars_between(module, sure, horizon) if not star.target]
        likely = [s for s in stars if s.imported and root(s.imported.source) not in FOR_DISPLAY]
        return likely if likely or last or name in _SHADOWED else stars


def _stars_between(module: Module, last: Step | None, horizon: int) -> list[Step]:
    return [star for star in module.stars if (last.index if last else -1) < star.index < horizon]


def _exports(star: Step, name: str) -> bool:
    """Does this star import of a student's module bring the name, at any depth?"""
    modules = [star.target]
    for module in filter(None, modules):
        modules += {each.target for each in module.stars}.difference(modules)
    return any(module and name in module.bindings for module in modules)
