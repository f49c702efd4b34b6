"""Turns a student's files into the statements to run. Nothing is executed here."""

import ast
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from grader.errors import InputError
from grader.signature import Signature
from grader.submission import facts, source_problems
from grader.submission.candidates import Candidate
from grader.submission.choosing import choose
from grader.submission.collect import is_junk
from grader.submission.emit import emit
from grader.submission.leftovers import may_matter, the_rest
from grader.submission.module import Module, Step
from grader.submission.program import Place, Program, StudentFunction, Work
from grader.submission.project import Project, link
from grader.submission.slicing import Reach, Slicer
from grader.submission.source import from_cells, from_file, is_code, where
from grader.submission.stumbles import syntax_cure

MAX_NOTES_OF_A_KIND = 3
Index = dict[Step | Module, int]


class Submission(Struct):
    """A student's parsed files. It can be prepared for any number of assignments."""

    work: Work
    project: Project
    # Why some code could not be read or does not count, a sentence each.
    unreadable: list[str] = []

    def names(self) -> set[str]:
        return self.project.names()


def read(work: Work) -> Submission:
    modules: list[Module] = []
    unreadable = dict(work.refused)
    for file in sorted(filter(is_code, work.files)):
        try:
            with _shallow(file):
                found = [Module(each.unfolded()) for each in from_file(file, work.files[file])]
            python = any(s.callable or s.names.now.reads for each in found for s in each.steps)
            if not python and any(each.errors for each in found):
                raise InputError(f"{file} does not hold Python code; hand in the code itself.")
            modules += found
        except InputError as error:
            unreadable[file] = str(error)
    complaints = [why for file, why in unreadable.items() if not file.endswith("__init__.py")]
    if not modules:
        raise InputError(complaints[0] if complaints else _no_code(work))
    return Submission(work, link(modules), complaints)


def read_cells(student: str, cells: list[str], stops: dict[int, int] | None = None) -> Submission:
    """Reads the raw cells of a live IPython session, numbered from 1. `stops` has, for a cell
    that raised, the line that did."""
    with _shallow("A cell"):
        modules = [Module(source) for source in from_cells("notebook", cells, stops or {})]
    if not modules:
        raise InputError("No cell holds Python code yet; run the cells that define the functions.")
    source, note = modules[0].source, "`{}` in {} does not count: an error stopped its cell first."
    last = {m[1]: at for at, s in enumerate(source.lines, 1) if (m := re.match(r"def (\w+)", s))}
    lost = [note.format(n, where(source.place(at))) for n, at in last.items() if at in source.unrun]
    return Submission(Work(student, {}), link(modules), lost)


@contextmanager
def _shallow(code: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{code} is nested too deeply to read; simplify it.") from None


@_shallow("The code")
def prepare(
    submission: Submission,
    signatures: list[Signature],
    whole: bool = False,
    picks: dict[str, Candidate] | None = None,
) -> Program:
    """`whole` keeps the statements that no graded function is seen to need, too. `picks` are
    the functions that were chosen by running them."""
    project = submission.project
    choice = choose(project, signatures, picks)
    slicer = Slicer(project, choice.functions, signatures)
    reaches = {name: slicer.reach(chosen) for name, chosen in choice.functions.items()}
    kept = {step: None for reach in reaches.values() for step in reach.steps}
    rest = list(the_rest(slicer.project, kept)) if whole else []
    kept |= dict.fromkeys(rest)
    needed = {step.module for step in kept}
    modules = [module for module in project.modules if module in needed]
    statements = emit(modules, kept)
    index = {step: at for at, step in enumerate(statements)}
    inputs = {name for each in signatures for name in each.parameters if name not in each.optional}
    functions = {
        name: _function(chosen, reaches[name], slicer.project, index, inputs, rest)
        for name, chosen in choice.functions.items()
    }

    modules = modules or project.modules
    imports = {each.source for step in kept for each in step.names.imports if not each.target}
    sources = {module.name: module.source for module in project.modules}
    notes = [
        *choice.notes,
        *submission.unreadable[:MAX_NOTES_OF_A_KIND],
        *_syntax_notes(modules, functions),
        *_skipped_note(modules, kept),
    ]

    def place(module: str, line: int) -> Place:
        return sources.get(module, modules[0].source).place(line)

    return Program(
        list(statements.values()),
        functions,
        choice.blank,
        place,
        files=list(dict.fromkeys(module.source.file for module in modules)),
        data_files=_data_files(submission.work, kept),
        imports=sorted(name for name in imports if not name.startswith(".")),
        notes=list(dict.fromkeys(notes)),
        flags=choice.flags,
        may_lack=lambda name: may_matter(slicer.project, kept, reaches[name].steps),
    )


def _no_code(work: Work) -> str:
    if len(work.files) == 1:
        return f"{min(work.files)} is not a Python file; hand in a .py file or an .ipynb notebook."
    held = f" (only {', '.join(sorted(work.files)[:3])})" if work.files else ""
    return f"{work.student} holds no Python code{held}; hand in a .py file or an .ipynb notebook."


def _function(
    chosen: Candidate,
    reach: Reach,
    project: Project,
    index: Index,
    inputs: set[str],
    rest: list[Step],
) -> StudentFunction:
    others = [step for step, own in reach.steps.items() if own and step is not chosen.origin]
    steps = [chosen.origin, *sorted(others, key=lambda step: (step.module.name, step.index))]
    definitions = (s for s in steps if not s.error and (s.names.depth or s is chosen.origin))
    global_read = source_problems.global_read(project, chosen, steps, inputs)
    explained = chosen.match.fits or (chosen.match.lacks and global_read)
    return StudentFunction(
        chosen.step.module.name,
        chosen.name,
        chosen.origin.place,
        orders=chosen.match.orders,
        part=chosen.part,
        is_stub=chosen.is_stub,
        needs=sorted(index[step] for step in reach.steps if step in index),
        definitions=list(dict.fromkeys(index[s.top] for s in definitions if s.top in index)),
        calls=dict(sorted(reach.calls.items())),
        syntax_error=next((step.error for step in steps if step.error), None),
        misfit=None if explained else source_problems.misfit(chosen),
        global_read=global_read,
        find_uses=partial(facts.uses, project, steps + rest),
    )


def _syntax_notes(modules: list[Module], functions: dict[str, StudentFunction]) -> list[str]:
    """Syntax errors that cost nothing: each stumble once, and the first of the others."""
    reported = [each.syntax_error for each in functions.values() if each.syntax_error]
    named = {syntax_cure(fact.message, fact.place.code) for fact in reported} - {""}
    notes = []
    for fact in (fact for module in modules for fact in module.errors.values()):
        cure = syntax_cure(fact.message, fact.place.code)
        if cure not in named and fact not in reported:
            named.add(cure)
            at = f"{fact.place.file}, {where(fact.place)}"
            notes.append(f"Left out {at}, which does not parse. {cure or fact.message}")
    return notes


def _skipped_note(modules: list[Module], kept: dict[Step, None]) -> Iterator[str]:
    idle = (ast.Pass, ast.Constant)  # with docstrings
    skipped = [
        step
        for module in modules
        for step in module.steps
        if not (step in kept or step.callable or step.error or step.children)
        and not isinstance(step.node.value if type(step.node) is ast.Expr else step.node, idle)
    ]
    if skipped:
        first = skipped[0].place
        at = f"{first.file}, {where(first)}" if len(modules) > 1 else where(first)
        s, start = ("s", "from ") if skipped[1:] else ("", "")
        count = f"{len(skipped)} statement{s}"
        yield f"Skipped {count} that the graded functions do not need ({start}{at})."


def _data_files(work: Work, kept: dict[Step, None]) -> dict[str, bytes]:
    """The student's files that a needed string names, under the paths that may open them."""
    by_name: dict[str, list[str]] = {}
    for path in work.files:
        if not is_code(path):
            by_name.setdefault(posixpath.basename(path), []).append(path)
    found = {}
    for step in kept if by_name else ():
        folder = step.module.source.path[: step.module.source.path.rfind("/") + 1]
        for node in ast.walk(step.node) if not step.parent else ():
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                written = posixpath.normpath(node.value)
                for path in by_name.get(posixpath.basename(written), []):
                    found[path.removeprefix(folder)] = work.files[path]
                    if not is_junk(written) and "\0" not in written:
                        found.setdefault(written, work.files[path])
    return found
