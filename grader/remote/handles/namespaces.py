"""The student's module as tests see it: by `import`, or as the global names of a notebook.

The reference's source says which names are the student's. A library that it imports is always
the test's own copy, or `np.allclose(answer, 9)` would run whatever the student calls `np`.
"""

import ast
import symtable
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

from msgspec import Struct

from grader.remote.handles import special
from grader.remote.handles.connection import Connection


class Outline(Struct):
    """The global names of one module of the reference. It holds none of its code."""

    defined: list[str]
    # For each imported name, a statement that imports it; and the `from ... import *` statements.
    imported: dict[str, str] = {}
    star_imports: list[str] = []


def outline_of(source: str, own_modules: frozenset[str] = frozenset()) -> Outline:
    """What is imported from `own_modules`, which students write too, counts as defined."""
    outline = Outline([])
    for name, module, statement in _imports(ast.parse(source)):
        if not module or module.partition(".")[0] in own_modules:
            outline.defined += [name] if name != "*" else []
        elif name == "*":
            outline.star_imports.append(statement)
        else:  # `import a.b` and `import a.c` both bind `a`
            outline.imported[name] = f"{outline.imported.get(name, '')}\n{statement}"
    assigned = set(_assigned_globals(symtable.symtable(source, "reference", "exec")))
    outline.defined = sorted(assigned.union(outline.defined))
    outline.imported = {name: how for name, how in outline.imported.items() if name not in assigned}
    return outline


def _imports(node: ast.AST) -> Iterator[tuple[str, str, str]]:
    """Each global name that is imported, from which module ("" if relative), and the statement."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            for alias in child.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield name, alias.name, ast.unparse(ast.Import([alias]))
        elif isinstance(child, ast.ImportFrom):
            module = "" if child.level else child.module or ""
            for alias in child.names:
                statement = ast.unparse(ast.ImportFrom(child.module, [alias], child.level))
                yield alias.asname or alias.name, module, statement
        elif not isinstance(
            child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr
        ):
            yield from _imports(child)


def _assigned_globals(table: symtable.SymbolTable) -> Iterator[str]:
    is_top = table.get_type() == "module"
    for symbol in table.get_symbols():
        if symbol.is_assigned() and (is_top or symbol.is_declared_global()):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _assigned_globals(child)


def _run_import(statement: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(statement, names)
    return names


class Namespace(dict[str, Any]):
    """Globals for `exec`. The names that the reference defines are read, set and deleted on the
    student's side. Any other, such as a test's `expected`, stays here."""

    def __init__(self, connection: Connection, module: Any, outline: Outline) -> None:
        super().__init__(__name__="__main__")
        self._request, self._module, self._outline = connection.request, module, outline
        self._defined = set(outline.defined)

    def __missing__(self, name: str) -> Any:
        if name in self._defined:
            try:
                return self._request("get", self._module, name)
            except AttributeError:
                raise KeyError(name) from None
        if name in self._outline.imported:
            return self.setdefault(name, _run_import(self._outline.imported[name])[name])
        for statement in reversed(self._outline.star_imports):
            if name in (names := _run_import(statement)):
                return self.setdefault(name, names[name])
        raise KeyError(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._defined:
            self._request("set", self._module, name, value)
        else:
            super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self._defined:
            super().__delitem__(name)
            return
        try:
            self._request("delete", self._module, name)
        except AttributeError:
            raise KeyError(name) from None

    def __contains__(self, name: object) -> bool:
        with suppress(KeyError):
            self[str(name)]
            return True
        return False

    def get(self, name: str, default: Any = None) -> Any:
        with suppress(KeyError):
            return self[name]
        return default


def student_module(name: str, connection: Connection, module: Any, outline: Outline) -> ModuleType:
    """A module for `sys.modules`, whose attributes are those of the student's `module`."""
    request = connection.request
    # For a library that was read here: this side's copy, and what the student's module held.
    libraries: dict[str, tuple[ModuleType, Any]] = {}

    class StudentModule(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            if attribute == "__all__":
                return [each for each in outline.defined if not each.startswith("_")]
            if not special.is_passed_on(attribute):
                raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
            value = request("get", module, attribute)
            if attribute in outline.imported:
                own = _run_import(outline.imported[attribute])[attribute]
                if type(own) is ModuleType and connection.tables.number_of(value) is None:
                    libraries[attribute] = own, value
                    return own
            return value

        def __setattr__(self, attribute: str, value: Any) -> None:
            if special.is_dunder(attribute) or type(value).__name__ == "StudentModule":
                super().__setattr__(attribute, value)  # the import system's own doing
                return
            if attribute in libraries and value is libraries[attribute][0]:
                value = libraries[attribute][1]  # a patch is being undone
            request("set", module, attribute, value)

        def __delattr__(self, attribute: str) -> None:
            request("delete", module, attribute)

        def __dir__(self) -> Any:
            return request("dir", module)

        @property
        def __doc__(self) -> Any:  # type: ignore[override]
            return request("get", module, "__doc__")

    return StudentModule(name)
