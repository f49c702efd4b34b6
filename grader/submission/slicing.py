"""Finds the steps that a function needs, by following names back to what gives them value."""

import ast
import builtins
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from grader.errors import InputError
from grader.submission.module import END, Module, Step
from grader.submission.project import Project
from grader.submission.scope import Import, root

MAX_LOOKUPS = 1_000_000
# The builtins that `from numpy import *` and its like replace.
_SHADOWED = {"abs", "all", "any", "bool", "divmod", "max", "min", "pow", "round", "sum"}
_FOR_DISPLAY = {"matplotlib", "mpl_toolkits", "seaborn", "plotly", "tkinter", "turtle", "IPython"}
_index = attrgetter("index")


class Use(Struct, frozen=True):
    """A dotted path, read at a position from which the steps before `horizon` are visible."""

    module: Module
    path: str
    position: int = END
    horizon: int = END
    # The name that the reader wrote, where imports or aliases have led to this one.
    written: str = ""


class Reach(Struct):
    steps: dict[Step, None] = {}
    # Template name -> the name by which that graded function is called.
    calls: dict[str, str] = {}


class _Trail(Struct):
    """Where a search has been, so that a long run of changes to one name is walked once."""

    sure: dict[tuple[Step, str], Step | None] = {}
    changes: set[tuple[Step, str, Step | None]] = set()


class Graded(Struct):
    """How to recognise the graded functions; the values are template names."""

    # The binding that counts for (module, name): later ones are left out.
    chosen: dict[tuple[Module, str], Step] = {}
    own: set[Step] = set()
    # Those that a stand-in can replace: by step, by name, and by a name that is never bound.
    steps: dict[Step, str] = {}
    names: dict[str, str] = {}
    missing: dict[str, str] = {}


class Slicer:
    def __init__(self, project: Project, graded: Graded) -> None:
        self.project, self.graded = project, graded
        self._changes: dict[tuple[Module, str], list[Step]] = {}
        self._lookups = 0

    def reach(self, module: Module, name: str, template: str, through_graded: bool) -> Reach:
        """What `name` needs, with or without what the graded functions that it calls need."""
        reach, start = Reach(), Use(module, name)
        uses, seen = [start], {start}
        trail = _Trail()
        while uses:
            use = uses.pop()
            found: list[Use] = []
            other = self._graded_function(use) if use is not start else None
            if other and other != template:
                reach.calls.setdefault(other, use.written or root(use.path))
                origin = self.origin(use.module, root(use.path), use.horizon)
                if not origin or origin.error:
                    continue
                if not through_graded and origin in self.graded.steps:
                    continue
            for step in self._providers(use, trail):
                found += self._onward(step, use)
                found += self._keep(step, reach)
            self._lookups += len(found) + len(use.module.stars) + 1
            if self._lookups > MAX_LOOKUPS:
                raise InputError(f"{module.source.file} is too tangled to follow; simplify it.")
            uses += [each for each in dict.fromkeys(found) if each not in seen]
            seen.update(found)
        return reach

    def binding(self, module: Module, name: str, horizon: int = END) -> Step | None:
        """The last step before `horizon` that binds the name, be it a star import."""
        steps = module.bindings.get(name, [])
        count = self._visible(module, name, steps, horizon)
        last = steps[count - 1] if count else None
        if (module, name) in self.graded.chosen:
            return last
        later = (s for s in module.stars[::-1] if (last.index if last else -1) < s.index < horizon)
        return next((star for star in later if self._exports(star, name)), last)

    def origin(self, module: Module, name: str, horizon: int = END) -> Step | None:
        """Like `binding`, but goes on through imports of the student's own modules."""
        for _ in self.project.modules:
            step = self.binding(module, name, horizon)
            target = step and self.project.target(step)
            if not (step and step.imported and target) or target[1]:
                return step
            module, horizon = target[0], END
            name = name if step.imported.bound == "*" else step.imported.alias.name
        return None

    def library_stars(self, module: Module, name: str, horizon: int = END) -> list[Step]:
        """The star imports of installed packages that may bind or shadow the name."""
        last = self.binding(module, name, horizon)
        shadowable = last and last.imported and isinstance(last.node, ast.ImportFrom)
        if (last and not shadowable) or (name in vars(builtins) and name not in _SHADOWED):
            return []
        stars = {
            star: root(star.imported.spell(name))
            for star in module.stars
            if star.imported and (last.index if last else -1) < star.index < horizon
            if not self.project.target(star)
        }
        likely = [star for star, package in stars.items() if package not in _FOR_DISPLAY]
        return likely if likely or last or name in _SHADOWED else list(stars)

    def _exports(self, star: Step, name: str) -> bool:
        """Does this star import of a student's module bring the name, at any depth?"""
        stars = [star]
        for each in stars:
            target = self.project.target(each)
            if target and name in target[0].bindings:
                return True
            stars += [s for s in target[0].stars if s not in stars] if target else []
        return False

    def _visible(self, module: Module, name: str, steps: list[Step], horizon: int) -> int:
        chosen = self.graded.chosen.get((module, name))
        return bisect_left(steps, min(horizon, chosen.index + 1) if chosen else horizon, key=_index)

    def _graded_function(self, use: Use) -> str | None:
        name = root(use.path)
        origin = self.origin(use.module, name, use.horizon)
        if origin in self.graded.steps:
            return self.graded.steps[origin]
        whole_module = origin and isinstance(origin.node, ast.Import)
        if name != use.path or whole_module or (origin and not origin.callable):
            return None
        unbound = not origin and not use.module.stars
        return self.graded.names.get(name) or (self.graded.missing.get(name) if unbound else None)

    def _providers(self, use: Use, trail: _Trail) -> Iterator[Step]:
        """The last binding that is sure to have run, and all that may bind or change it since."""
        module, name = use.module, root(use.path)
        yield from self.library_stars(module, name, use.horizon)
        last = self.binding(module, name, use.horizon)
        if last and last.imported and last.imported.bound == "*":
            yield last
        elif not last and name not in vars(builtins):  # a module may pass on a library's names
            yield from (s for s in module.stars if s.index < use.horizon and self.project.target(s))

        bindings, sure = self._bindings(use, trail)
        yield from bindings
        if sure and isinstance(sure.node, ast.Import) and not self.project.target(sure):
            return  # patching a library is no part of the work

        changes = self._changes_to(module, name)
        for at in reversed(range(bisect_left(changes, use.horizon, key=_index))):
            step = changes[at]
            if sure and step.index <= sure.index:
                break
            yield step
            if (step, use.path, sure) in trail.changes:
                break
            trail.changes.add((step, use.path, sure))

    def _bindings(self, use: Use, trail: _Trail) -> tuple[list[Step], Step | None]:
        """Back to the binding that is sure to have run, if there is one; and that binding."""
        module, name = use.module, root(use.path)
        steps, found, sure = module.bindings.get(name, []), [], None
        # Before the reader's own top-level statement, the way back is the same for all readers.
        shared = module.steps[use.position].top.index if use.position != END else END
        for at in reversed(range(self._visible(module, name, steps, use.horizon))):
            found.append(step := steps[at])
            # `import a.b` adds to `a`, and does not replace it.
            adds = step.imported and step.imported.is_nested
            if step.index < use.position <= step.until and not adds:
                sure = step
                break
            if step.index < shared and (step, use.path) in trail.sure:
                sure = trail.sure[step, use.path]
                break
        trail.sure |= {(step, use.path): sure for step in found if step.index < shared}
        return found, sure

    def _onward(self, step: Step, use: Use) -> list[Use]:
        """What using the step's value reads in its turn."""
        written = use.written or root(use.path)
        if step.imported:
            return self._imported(step.module, step.imported, use.path, written)
        uses = [Use(step.module, path, use.position, use.horizon) for path in step.latent]
        if isinstance(step.value, ast.Name):
            uses.append(Use(step.module, step.value.id, step.index, step.horizon, written))
        return uses

    def _imported(self, importer: Module, imported: Import, path: str, written: str) -> list[Use]:
        target = self.project.resolve(importer, imported)
        if not target:
            return []
        module, whole = target
        if imported.bound == "*":
            return [Use(module, path, written=written)]
        if not whole:
            return [Use(module, imported.alias.name + path[len(imported.bound) :], written=written)]
        prefix = imported.alias.asname or imported.alias.name
        if path.startswith(prefix + "."):
            return [Use(module, path[len(prefix) + 1 :])]
        passed_on = module.bindings.items() if path == prefix else ()
        return [Use(module, name) for name, steps in passed_on if steps[-1].callable]

    def _keep(self, first: Step, reach: Reach) -> list[Use]:
        """Adds a step with its block's header, and returns what they read as they run."""
        uses, steps = [], [first]
        while steps:
            step = steps.pop()
            if step in reach.steps:
                continue
            reach.steps[step] = None
            steps += [*step.companions, step.parent] if step.parent else step.companions
            alias = isinstance(step.value, ast.Name) and step is first and not step.names.changed
            if not alias:  # an alias is followed under the name that was written
                uses += [Use(step.module, p, step.index, step.horizon) for p in step.names.now]
            for imported, path, _ in step.names.inner_reads:
                uses += self._imported(step.module, imported, path, "")
        return uses

    def _changes_to(self, module: Module, name: str) -> list[Step]:
        """The steps that change the value, also by calling a function that binds or changes it."""
        if (module, name) not in self._changes:
            steps = list(module.changes.get(name, []))
            functions = list(module.writers.get(name, []))
            seen = set(functions)
            for function in functions:
                # A graded function's own log is no reason to run the training that fills it.
                for callee in () if function in self.graded.own else function.names.bound:
                    for caller in module.callers.get(callee, []):
                        if callee in caller.names.called:
                            steps.append(caller)
                        if callee in caller.names.called_later and caller not in seen:
                            seen.add(caller)
                            functions.append(caller)
            self._changes[module, name] = sorted(set(steps), key=_index)
        return self._changes[module, name]
