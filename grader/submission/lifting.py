"""Moves what owes nothing to a block in front of it, so that its header need not run."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator

from grader.submission.imports import root
from grader.submission.module import END, Module, Step
from grader.submission.scope import is_blank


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
            replaces = any(name in met and not _is_new(name, step) for name in now.bound)
            if tied or replaces or not _is_free(step, headers, writes):
                met |= now.bound | now.called
            else:
                step.parent, step.companions, step.turn = None, [], header.index - 1
                step.until, step.horizon = END, step.index
                writes.subtract(now.bound)


def _walk(step: Step, headers: list[ast.stmt]) -> Iterator[tuple[Step, list[ast.stmt]]]:
    yield step, headers
    for child in step.children:
        yield from _walk(child, [*headers, step.node])


def _is_free(step: Step, headers: list[ast.stmt], writes: Counter[str]) -> bool:
    """Is it a definition, an import or a constant, about which the headers decide nothing?"""
    now, kinds = step.names.now, set(map(type, headers))
    computes = not step.callable and (step.loaded or now.called & step.module.bindings.keys())
    if computes or now.changed or step.children or not now.bound or any(map(_is_off, headers)):
        return False
    if isinstance(step.node, ast.FunctionDef):
        if kinds == {ast.With}:
            return True
    elif ast.Try in kinds and (step.imported or now.reads):  # a handler may wait for it to fail
        return False
    return all(writes[name] == 1 and _is_new(name, step) for name in now.bound)


def _is_new(name: str, step: Step) -> bool:
    """Where a name has a value already, other than a stub, a header chooses between the two."""
    first, *rest = step.module.bindings.get(name, [step])[:2]
    return name not in vars(builtins) and (step is first or (step in rest and is_blank(first.node)))


def _is_off(header: ast.stmt) -> bool:
    """`if False:` is a way to comment code out."""
    test = getattr(header, "test", None)
    return isinstance(test, ast.Constant) and not test.value
