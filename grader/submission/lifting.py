"""Moves what owes nothing to a block in front of it, so that its header need not run.

`with open("missing.txt"):` must not cost the functions inside it. Yet a script that works as it is
must keep its meaning, so a name is lifted only where its block is its one source.
"""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator

from grader.submission.imports import root
from grader.submission.module import END, Module, Step
from grader.submission.scope import is_blank, last_name

_MAX_BINDINGS = 50  # of one name; each is compared with the others


def lift(module: Module) -> None:
    libraries = {step.imported.bound for step in module.steps if step.imported}
    unsteady = (module.changes.keys() | module.writers.keys()) - libraries
    for header in [step for step in module.steps if step.children and not step.parent]:
        inside = list(_walk(header, []))
        effects = [step.names.now for step, _ in inside]
        writes = Counter(name for now in effects for name in now.bound | (now.changed - libraries))
        met: set[str] = set()  # what the statements that stay have bound or called so far
        for step, headers in inside:
            now = step.names.now
            tied = any(writes[name] or name in unsteady for name in map(root, now.reads))
            if _always_runs(headers) and isinstance(step.node, ast.FunctionDef):
                undisputed = all(name not in met or _is_only(name, step) for name in now.bound)
            else:
                undisputed = all(writes[name] == 1 and _is_only(name, step) for name in now.bound)
            if undisputed and not tied and _is_plain(step) and _may_leave(step, headers):
                step.parent, step.companions, step.turn = None, [], header.index - 1
                step.until, step.horizon = END, step.index
                writes.subtract(now.bound)
            else:
                met |= now.bound | now.called


def _walk(step: Step, headers: list[ast.stmt]) -> Iterator[tuple[Step, list[ast.stmt]]]:
    yield step, headers
    for child in step.children:
        yield from _walk(child, [*headers, step.node])


def _is_plain(step: Step) -> bool:
    """A definition, an import, or a value that takes no data and none of the student's code."""
    now = step.names.now
    defaults = getattr(getattr(step.node, "args", None), "defaults", [])
    is_code = step.callable and not any(isinstance(each, ast.Call) for each in defaults)
    computes = not is_code and (step.loaded or now.called & step.module.bindings.keys())
    return bool(now.bound) and not (computes or now.changed or step.children)


def _is_only(name: str, step: Step) -> bool:
    """Where anything else but a stub may give the name a value, the headers choose between them."""
    bindings, writers = step.module.bindings.get(name, []), step.module.writers.get(name, [])
    if name in vars(builtins) or len(bindings) > _MAX_BINDINGS:
        return False
    is_set_globally = any(name in each.names.later.bound for each in writers)
    return not is_set_globally and not any(_competes(each, step, name) for each in bindings)


def _competes(other: Step, step: Step, name: str) -> bool:
    if other.imported and step.imported:
        return other.imported.spell(name) != step.imported.spell(name)
    if other.index < step.index:
        return not is_blank(other.node)
    # A later one in a block may be a default, for when this one has not run.
    return other is not step and bool(other.parent)


def _may_leave(step: Step, headers: list[ast.stmt]) -> bool:
    if _always_runs(headers):
        return True
    kinds, is_definition = set(map(type, headers)), isinstance(step.node, ast.FunctionDef)
    # A star import may bind any name, and `if False:` is a way to comment code out.
    if step.module.stars or any(map(_is_off, headers)):
        return False
    if (
        kinds & {ast.Try, ast.With}
        and not is_definition
        and (step.imported or step.names.now.reads)
    ):
        return False  # a handler may wait for it to fail
    if kinds & {ast.For, ast.While}:  # each round makes a list or an array of its own
        return (
            is_definition or bool(step.imported) or type(step.value) in (ast.Constant, ast.Lambda)
        )
    return True


def _always_runs(headers: list[ast.stmt]) -> bool:
    """Only `with` blocks, none of which hides an error."""
    managers = (item.context_expr for each in headers for item in getattr(each, "items", []))
    hides = any(last_name(getattr(each, "func", each)) == "suppress" for each in managers)
    return not hides and set(map(type, headers)) == {ast.With}


def _is_off(header: ast.stmt) -> bool:
    test = getattr(header, "test", None)
    return isinstance(test, ast.Constant) and not test.value
