"""What the source alone tells about a function: the outside names that it uses."""

import builtins
from collections.abc import Iterator

from grader.submission.imports import root
from grader.submission.module import Step
from grader.submission.program import Place
from grader.submission.project import Project


def uses(project: Project, steps: list[Step]) -> dict[str, Place]:
    """Every outside name, with the first place that uses it."""
    found: dict[str, Place] = {}
    for step in steps:
        for name, line in sorted(_outside_names(project, step), key=lambda each: each[::-1]):
            found.setdefault(name, step.module.source.place(line))
    if imported := steps[0].imported:  # the function itself is borrowed
        found.setdefault(imported.spell(imported.bound), steps[0].place)
    return found


def _outside_names(project: Project, step: Step) -> Iterator[tuple[str, int]]:
    module, names = step.module, step.names
    for effects, horizon in ((names.now, step.horizon), (names.later, len(module.steps))):
        for path, line in effects.reads.items():
            name = root(path)
            origin = project.origin(module, name, horizon)
            stars = project.library_stars(module, name, horizon)
            for each in (origin, *stars):
                if each and each.imported and not each.target:
                    own_name = path if each in stars else each.imported.bound + path[len(name) :]
                    yield each.imported.spell(own_name), line
            if not origin and name in vars(builtins):
                yield name, line
    for imported in names.imports:
        if not imported.target:
            yield from ((imported.spell(path), line) for path, line in imported.reads.items())
    for (owner, method), line in names.methods.items():
        origin = project.origin(module, owner)
        if not (origin and origin.imported):
            yield f".{method}", line
