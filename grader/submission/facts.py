"""What the source alone tells about a function: its outside names, and globals it leans on."""

import ast
import builtins
from collections.abc import Iterator

from grader.submission.choosing import Candidate
from grader.submission.fitting import meaning
from grader.submission.imports import root
from grader.submission.module import Step
from grader.submission.program import Place, SourceProblem
from grader.submission.project import Project
from grader.submission.scope import last_name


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


def global_read(
    project: Project, function: Candidate, steps: list[Step], inputs: set[str]
) -> SourceProblem | None:
    """The first read of module-level data that stands where an argument belongs. `inputs` are
    the names of all the assignment's parameters."""
    signature = function.signature
    if signature.driven:
        return None
    for step in steps:
        for path, line in sorted(step.names.later.reads.items(), key=lambda read: read[::-1]):
            name = root(path)
            origin = project.origin(step.module, name)
            # Any other name that is defined nowhere is as likely a typing error.
            if origin.callable if origin else not (function.fit.lacks or name in {"m", *inputs}):
                continue
            meant = meaning(name, signature, signature.parameters)
            constant = name.isupper() and len(name) > 1
            if meant in signature.optional:
                continue
            if meant and meant in function.fit.lacks:
                cure = f"make `{meant}` a parameter: `{_template(function)}`"
            elif function.fit.lacks:
                continue
            elif meant:
                cure = f"use the parameter `{function.fit.names.get(meant) or meant}`"
            elif name in ("m", "n") or (origin and not constant and _is_size(origin.value)):
                cure = "work the size out from the arguments, inside the function"
            elif origin and origin.loaded and not constant and (unused := _unused(function)):
                cure = f"the parameter `{unused}` goes unused"
            elif name in inputs:
                cure = "use the function's own parameters"
            else:
                continue
            message = f"`{name}` is read from outside the function, not from its arguments; {cure}."
            return SourceProblem(message, step.module.source.place(line))
    return None


def misfit(function: Candidate) -> SourceProblem:
    lacks = " or ".join(f"`{name}`" for name in function.fit.lacks)
    fault = f"has no parameter for {lacks}" if lacks else "needs more arguments than it is given"
    message = f"`{function.name}` {fault}; define it as `{_template(function)}`."
    return SourceProblem(message, function.origin.place)


def _template(function: Candidate) -> str:
    return f"{function.signature.name}({', '.join(function.signature.parameters)})"


def _unused(function: Candidate) -> str | None:
    nodes = ast.walk(function.definition) if function.definition else ()
    read = {node.id for node in nodes if isinstance(node, ast.Name)}
    given = (
        own for name, own in function.fit.names.items() if name not in function.signature.optional
    )
    return next((own for own in given if own and own not in read), None)


def _is_size(value: ast.expr | None) -> bool:
    match value:
        case ast.Subscript():
            return _is_size(value.value)
        case ast.Call(func=ast.Name(id="float" | "int"), args=[inner]):
            return _is_size(inner)
        case ast.Call():
            return last_name(value.func) in ("len", "shape", "size")
    return isinstance(value, ast.Attribute) and value.attr in ("shape", "size")
