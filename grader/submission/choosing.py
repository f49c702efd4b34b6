"""Decides which of a student's definitions stands for each graded function."""

import ast
import re
from functools import cached_property
from typing import Any

from msgspec import Struct

from grader.signature import Signature
from grader.submission.fitting import Fit, fit, plain, snake_case, with_spellings
from grader.submission.module import Module, Step
from grader.submission.project import Project, copy_number
from grader.submission.scope import Definition, is_blank, last_name
from grader.submission.source import where

MAX_ALIAS_DEPTH = 10
_WRITTEN = "it has more of the functions written"


class Candidate(Struct):
    signature: Signature
    name: str
    # The step that binds the name, and the one behind its wrappers and aliases.
    step: Step
    origin: Step
    definition: Definition | None
    fit: Fit
    blank: bool
    # It returns several answers in a tuple, and where this one stands.
    several: bool
    part: int | None


class Choice(Struct):
    functions: dict[str, Candidate]
    blank: dict[str, str]
    notes: list[str] = []
    flags: list[str] = []


def choose(project: Project, signatures: list[Signature]) -> Choice:
    free = project.names() - _declared(signatures)
    finders = {each.name: _Finder(project, each, free) for each in signatures}
    offers = {
        module: {name: best for name, finder in finders.items() if (best := finder.best(module))}
        for module in project.modules
    }
    newest = max((_version(module) for module in offers if offers[module]), default=[])
    merits = {module: _merits(module, offers[module], newest) for module in project.modules}
    ranked = sorted(project.modules, key=lambda m: list(merits[m].values()), reverse=True)
    choice = Choice({}, {})
    for name in finders:
        found = [offers[module][name] for module in ranked if name in offers[module]]
        best = min(found, key=lambda each: (each.blank, not each.fit.fits), default=None)
        if not best:
            taken = _declared([each.spelt for each in finders.values()])
            choice.blank[name] = _why_missing(finders[name].spelt, ranked, taken)
        elif best.blank:
            choice.blank[name] = _why_blank(name, best)
        else:
            choice.functions[name] = best

    files = list(dict.fromkeys(c.step.module.source.file for c in choice.functions.values()))
    if files and len({module.source.file for module in ranked}) > 1:
        own = {m: [n for n, c in offers[m].items() if c.step.module is m] for m in ranked}
        rival = next((m for m in ranked if own[m] and m.source.file not in files), None)
        why = ": the graded functions are defined there"
        if rival:
            # With a function to a file, the rival lost only to the file that has its function.
            winners = [choice.functions[n].step.module for n in own[rival] if n in choice.functions]
            winner = next(m for m in ranked if m in winners or (not winners and own[m]))
            better = (k for k, value in merits[winner].items() if value > merits[rival][k])
            why = f"; {winner.source.file} counts" if files[1:] else ""
            reason = next(better, None)
            why += f" and not {rival.source.file}: {reason or 'it comes first by name'}"
            if not reason or 2 * merits[rival][_WRITTEN] > len(signatures):
                both = f"{winner.source.file} and {rival.source.file}"
                choice.flags.append(f"{both} both hold answers. Are they one student's?")
        choice.notes.append(f"Graded {', '.join(files)}{why}.")
    return choice


def _declared(signatures: list[Signature]) -> set[str]:
    return {name for each in signatures for name in (each.name, *each.aliases, *each.part_of)}


def _version(module: Module) -> list[int]:
    """The numbers of `project_v1/hwV2.py`; none for a name without a version."""
    words = snake_case(module.source.path)
    return list(map(int, re.findall(r"(?<![a-z])(?:v|ver|version|rev)[ _.-]?(\d{1,9})", words)))


def _merits(module: Module, offers: dict[str, Candidate], newest: list[int]) -> dict[str, Any]:
    """What speaks for a file, weightiest first."""
    path = module.source.path
    written = [each for each in offers.values() if not each.blank]
    draft = re.search(r"(?<![a-z])(old|draft|backup|copy|template|test)", path.lower())
    return {
        "it has more of the functions, as they were asked for": sum(c.fit.fits for c in written),
        _WRITTEN: len(written),
        "the other is named like a draft": not draft,
        "it is the later copy": copy_number(path),
        "it has fewer syntax errors": -sum(bool(each.origin.error) for each in written),
        "it is named like the final work": bool(re.search("final|submi|solution", path.lower())),
        "the other is named as an earlier version": _version(module) or newest,
        "a notebook comes before a script": path.endswith(".ipynb"),
        "it is nearer the top of the folder": -path.count("/"),
    }


class _Finder:
    """Looks for one graded function. `free` holds the student's names that none is known by."""

    def __init__(self, project: Project, signature: Signature, free: set[str]) -> None:
        self.project, self.signature, self.free = project, signature, free

    @cached_property
    def spelt(self) -> Signature:
        return with_spellings(self.signature, self.free)

    def best(self, module: Module) -> Candidate | None:
        own = self._named(module, self.signature.name)
        if own and not own.blank:
            return own
        others, aliases = [own] if own else [], self.spelt.aliases
        for name in dict.fromkeys([*aliases, *self.spelt.part_of]):
            found = self._named(module, name)
            if not found or found.fit.strained or not (name in aliases or found.several):
                continue
            # `from numpy import gradient` and `cost = np.inf` are not meant as answers.
            origin = found.origin
            renamed = origin.imported.alias.asname if origin.imported else None
            if origin.names.depth or renamed or isinstance(origin.value, ast.Name):
                others.append(found)
        # A stub with the right parameters outranks the simpler function of an earlier exercise.
        return min(others, key=lambda c: (not c.fit.fits, c.blank, not c.fit.orders), default=None)

    def _named(self, module: Module, name: str) -> Candidate | None:
        """The last definition of the name, unless an earlier one suits the template better."""
        steps = [self.project.binding(module, name), *reversed(module.bindings.get(name, []))]
        every = (self._candidate(s, name) for s in dict.fromkeys(steps) if s and s.callable)
        found = [each for each in every if each]
        latest = next(iter(found), None)
        if not latest or (latest.fit.in_order and not (latest.blank and latest.step.parent)):
            return latest
        return next((each for each in found if each.fit.in_order and not each.blank), latest)

    def _candidate(self, step: Step, name: str) -> Candidate | None:
        if step.target or isinstance(step.node, ast.Import):
            source = self.project.origin(step.module, name, step.index + 1)
            if not source or not source.callable or isinstance(source.node, ast.Import):
                return None
            # It is graded where it is defined, so that a stand-in there reaches all callers.
            name = name if name in source.names.now.bound else min(source.names.now.bound)
            step = source
        origin, node = self._unwrapped(step)
        blank = not origin.error and is_blank(node or origin.node)
        names = name, getattr(node, "name", "")
        parts = (self.spelt if self.free.intersection(names) else self.signature).part_of
        part = next((parts[each] for each in names if each in parts), None)
        several = bool(parts) and self._returns_several(origin.module, node)
        part = part if several or not part else None
        fitted = fit(node.args if node else None, self.signature)
        return Candidate(self.signature, name, step, origin, node, fitted, blank, several, part)

    def _unwrapped(self, step: Step) -> tuple[Step, Definition | None]:
        """The definition behind `f = g` and `f = np.vectorize(g)`."""
        for _ in range(MAX_ALIAS_DEPTH):
            node: ast.AST = step.value or step.node
            while isinstance(node, ast.Call) and len(node.args) == 1:
                if last_name(node.func) == "partial":
                    break
                node = node.args[0]
            if isinstance(node, Definition):
                return step, node
            inner = self.project.origin(step.module, getattr(node, "id", ""), step.index)
            if not inner or not inner.callable or inner.imported:
                break
            step = inner
        return step, None

    def _returns_several(self, module: Module, node: Definition | None, depth: int = 2) -> bool:
        if node is None:
            return False
        statements = [] if isinstance(node, ast.Lambda) else _statements(node)
        assigned = {last_name(s.targets[0]): s.value for s in statements if type(s) is ast.Assign}
        returned = [each.value for each in statements if isinstance(each, ast.Return)]
        for value in [node.body] if isinstance(node, ast.Lambda) else returned:
            value = assigned.get(value.id) if isinstance(value, ast.Name) else value
            for option in (value.body, value.orelse) if isinstance(value, ast.IfExp) else [value]:
                if isinstance(option, ast.Tuple | ast.List) and len(option.elts) > 1:
                    return True
                if depth and isinstance(option, ast.Call) and isinstance(option.func, ast.Name):
                    callee = self.project.origin(module, option.func.id)
                    inner = self._unwrapped(callee)[1] if callee else None
                    if callee and self._returns_several(callee.module, inner, depth - 1):
                        return True
        return False


def _statements(node: ast.AST) -> list[ast.AST]:
    """A function's statements at any depth, without those of functions inside it."""
    found = [node]
    for each in found:
        if each is node or not isinstance(each, ast.FunctionDef | ast.ClassDef):
            for part in ("body", "handlers", "orelse", "finalbody"):
                found += getattr(each, part, [])
    return found


def _why_blank(name: str, stub: Candidate) -> str:
    for step in stub.step.module.bindings.get(stub.name, []):
        if step.index < stub.origin.index and step.names.depth and not is_blank(step.node):
            return (
                f"`{name}` ({where(step.place)}) is replaced by the empty one further down "
                f"({where(stub.origin.place)}); delete that one."
            )
    return f"`{name}` is not written yet."


def _why_missing(signature: Signature, modules: list[Module], taken: set[str]) -> str:
    name = signature.name
    defined: dict[str, str] = {}
    for step in (step for module in modules for step in module.steps if step.names.depth):
        defined |= {plain(each): each for each in sorted(step.names.now.bound - taken)}
        for inner in _statements(step.node)[1:]:
            if getattr(inner, "name", None) in (name, *signature.aliases):
                kind = "as a method of" if isinstance(step.node, ast.ClassDef) else "inside"
                return (
                    f"`{name}` is defined only {kind} `{getattr(step.node, 'name', 'a block')}`; "
                    "define it at the top level, with no indent."
                )
    if defined:
        from difflib import get_close_matches

        for spelling in (name, *signature.aliases):
            for near in get_close_matches(plain(spelling), defined, n=1, cutoff=0.8):
                return f"`{name}` is not defined. Did you mean your `{defined[near]}`? Rename it."
    return f"`{name}` is not defined."
