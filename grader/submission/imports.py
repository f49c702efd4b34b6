"""One name of an import statement, and what it stands for."""

import ast
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from grader.submission.module import Module


def root(path: str) -> str:
    return path.partition(".")[0]


class Import(Struct, eq=False):
    node: ast.Import | ast.ImportFrom
    alias: ast.alias
    # The student's own module that is meant, if any, and whether that itself is what is bound.
    target: "Module | None" = None
    whole: bool = False
    # Inside a function: the paths that are read through it, each with its first line.
    reads: dict[str, int] = {}

    @property
    def bound(self) -> str:
        return self.alias.asname or root(self.alias.name)

    @property
    def is_nested(self) -> bool:
        """`import a.b`, which binds `a`."""
        return "." in self.alias.name and not self.alias.asname

    @property
    def source(self) -> str:
        """The module that the statement names, with the dots of a relative import."""
        if isinstance(self.node, ast.Import):
            return self.alias.name
        return "." * self.node.level + (self.node.module or "")

    def original(self, path: str) -> str:
        """A path that starts with the bound name, as it would be without any `as`."""
        return self.alias.name + path[len(self.bound) :] if self.alias.asname else path

    def spell(self, path: str) -> str:
        """The full name of a path that starts with the bound name: np.exp is numpy.exp."""
        package = getattr(self.node, "module", None)
        return f"{package}.{self.original(path)}" if package else self.original(path)
