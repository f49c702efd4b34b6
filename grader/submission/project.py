"""One student's modules, and which of them an import means."""

import ast
import posixpath
import re
import sys

from grader.errors import InputError
from grader.submission.module import Module, Step
from grader.submission.scope import Import
from grader.submission.source import Source

# What a browser or Canvas adds to the name of a second upload: "hw (1)", "hw-1".
_COPY = re.compile(r"(?: ?\((\d{1,3})\)|-(\d{1,3}))$")
# A student's file with one of these names is a slip; the import means the real thing.
_INSTALLED = sys.stdlib_module_names | {"numpy", "scipy", "pandas", "matplotlib", "sklearn"}
_OFTEN_OWN = {"code", "test", "statistics"}
_GUESS = 2  # the position, among an import's written names, of the one without its first part


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def copy_number(path: str) -> int:
    found = _COPY.search(_stem(path))
    return int(found[1] or found[2]) if found else 0


def _import_path(path: str) -> str:
    """The slashed name by which a file is imported."""
    return _COPY.sub("", _stem(path)).removesuffix("/__init__")


def _written_names(imported: Import) -> list[tuple[str, bool]]:
    """The slashed names that it may import, each with whether it binds that module itself."""
    name = imported.alias.name.replace(".", "/")
    if isinstance(imported.node, ast.Import):
        names = [(name, True)]
    else:
        package = (imported.node.module or "").replace(".", "/")
        names = [(package, False), (posixpath.join(package, name), True)]
        if "/" in package:  # the first part may be the folder that was handed in, by its old name
            names.append((package.partition("/")[2], False))
    top = names[0][0].partition("/")[0]
    installed = top in _INSTALLED and top not in _OFTEN_OWN
    return [] if installed and not getattr(imported.node, "level", 0) else names


def modules_of(sources: list[Source]) -> tuple[Module, ...]:
    try:
        return tuple(map(Module, sources))
    except RecursionError:
        raise InputError(f"{sources[0].file} is nested too deeply to read; simplify it.") from None


class Project:
    def __init__(self, modules: list[Module]) -> None:
        self.modules = modules
        # Students extend sys.path and zip whole folders, so any tail of a path may name it.
        self._by_tail: dict[str, list[Module]] = {}
        for number, module in enumerate(modules):
            # A name that is no package's, and that still shows in an error which file is meant.
            module.name = re.sub(r"[^A-Za-z0-9]", "_", f"_{number}_{module.source.path[-40:]}")
            parts = _import_path(module.source.path).split("/")
            for start in range(len(parts)):
                self._by_tail.setdefault("/".join(parts[start:]), []).append(module)

    def names(self) -> set[str]:
        """The functions and classes defined or imported by name, broken ones too."""
        steps = (step for module in self.modules for step in module.steps)
        defining = (s for s in steps if s.callable and not isinstance(s.node, ast.Import))
        return {name for step in defining for name in step.names.bound} - {"*"}

    def target(self, step: Step) -> tuple[Module, bool] | None:
        """What `resolve` gives for a step, if that is an import."""
        return self.resolve(step.module, step.imported) if step.imported else None

    def resolve(self, importer: Module, imported: Import) -> tuple[Module, bool] | None:
        """The student's module that is meant, and whether it is bound whole."""
        if len(self.modules) == 1:
            return None

        def likelihood(module: Module) -> tuple[int, int, bool, int]:
            path = module.source.path
            shared = posixpath.commonpath([importer.source.path, path])
            return len(shared), -path.count("/"), path.endswith(".py"), copy_number(path)

        found = None
        for at, (name, whole) in enumerate(_written_names(imported)):
            others = [module for module in self._by_tail.get(name, []) if module is not importer]
            if at == _GUESS:  # `torch.utils` is not the student's utils.py
                others = [m for m in others if imported.alias.name in m.bindings and not found]
            if others and not (found and self._offers(found[0], imported.alias.name)):
                found = max(others, key=likelihood), whole
        return found

    @staticmethod
    def _offers(package: Module, name: str) -> bool:
        """`from a import b` means a/b.py, unless a binds `b` to something else."""
        bound = package.bindings.get(name)
        return bool(bound and not (bound[-1].imported and bound[-1].imported.spell(name) == name))
