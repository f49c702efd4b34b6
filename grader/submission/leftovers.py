"""Statements that may matter to a function although no name leads to them."""

import ast
from collections.abc import Collection, Iterable, Iterator

from grader.submission.imports import root
from grader.submission.module import Module, Step
from grader.submission.project import FOR_DISPLAY, Project

_SETTINGS = {"getcontext", "setcontext", "setlocale", "setrecursionlimit", "set_int_max_str_digits"}


def settings(module: Module) -> list[Step]:
    """The steps that set something for the whole interpreter."""
    return [
        step
        for step in module.steps
        if not step.names.depth
        and _SETTINGS & (step.names.now.called | {method for _, method in step.names.methods})
    ]


def holds_state(steps: Iterable[Step]) -> bool:
    """Whether these make an object that other statements could fill, in ways past following."""
    return any(
        isinstance(step.node, ast.ClassDef)
        or (step.names.now.bound and not step.callable and type(step.value) is not ast.Constant)
        for step in steps
    )


def the_rest(project: Project, kept: Collection[Step]) -> Iterator[Step]:
    """What else Python would run of these modules, less plots and what unmakes a function."""
    needed = {step.module for step in kept}
    for step in (step for each in project.modules if each in needed for step in each.steps):
        graded = (project.chosen.get((step.module, name)) for name in step.names.now.bound)
        unmakes = any(each and each.index < step.index for each in graded)
        plots = step.imported and root(step.imported.source) in FOR_DISPLAY
        if step not in kept and not unmakes and not plots:
            yield step
