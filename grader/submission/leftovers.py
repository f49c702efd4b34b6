"""Statements that may matter to a function although no name leads to them."""

import ast
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from grader.submission.imports import root
from grader.submission.module import Step
from grader.submission.project import FOR_DISPLAY, Project

_SETTINGS = {"getcontext", "setcontext", "setlocale", "setrecursionlimit", "set_int_max_str_digits"}
_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)


def may_matter(project: Project, kept: Collection[Step], needed: Iterable[Step]) -> bool:
    """Whether what is not `kept` could matter to a function whose own steps are `needed`."""
    rest = list(the_rest(project, kept))
    acts = any(step.names.now.reads for step in rest)
    return acts and (_has_settings(rest) or _holds_state(needed))


def _has_settings(steps: Collection[Step]) -> bool:
    """Whether these set something for the whole interpreter."""
    calls = (step.names.now.called | step.names.later.called for step in steps)
    methods = (method for step in steps for _, method in step.names.methods)
    return not _SETTINGS.isdisjoint([*chain(*calls), *methods])


def _holds_state(steps: Iterable[Step]) -> bool:
    """Whether these make an object that other statements could fill, in ways past following."""
    return any(
        isinstance(step.node, ast.ClassDef)
        or (step.names.now.bound and not step.callable and not _is_fixed(step.value))
        for step in steps
    )


def _is_fixed(value: ast.expr | None) -> bool:
    return value is not None and all(isinstance(node, _ARITHMETIC) for node in ast.walk(value))


def the_rest(project: Project, kept: Collection[Step]) -> Iterator[Step]:
    """What else Python would run of these modules, less plots and what unmakes a function."""
    needed = {step.module for step in kept}
    for step in (step for each in project.modules if each in needed for step in each.steps):
        graded = (project.chosen.get((step.module, name)) for name in step.names.now.bound)
        unmakes = any(each and each.index < step.index for each in graded)
        plots = step.imported and root(step.imported.source) in FOR_DISPLAY
        if step not in kept and not unmakes and not plots:
            yield step
