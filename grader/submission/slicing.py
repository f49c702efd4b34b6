"""Finds the steps that a function needs, by following names back to what gives them value."""

import ast
import builtins
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate, takewhile

from msgspec import Struct

from grader.signature import Signature
from grader.submission.candidates import Candidate
from grader.submission.imports import Import, root
from grader.submission.module import END, MAX_LINKS, Module, Step, Tangled
from grader.submission.project import Project, by_index


class Use(Struct, frozen=True):
    """A dotted path, read at a position from which the steps before `horizon` are visible."""

    module: Module
    path: str
    position: int = END
    horizon: int = END
    # The name that the reader wrote, where imports or aliases have led to this one.
    written: str = ""


class Reach(Struct):
    # Each needed step, and whether it is needed other than by way of another graded function.
    steps: dict[Step, bool] = {}
    # Template name -> the name by which that graded function is called.
    calls: dict[str, str] = {}
    # Where the search has been, so that a long run of changes to one name is walked once.
    sure: dict[tuple[Step, str], Step | None] = {}
    changes: set[tuple[Step, str, Step | None]] = set()


class Slicer:
    def __init__(
        self, project: Project, functions: dict[str, Candidate], signatures: list[Signature]
    ) -> None:
        chosen = {(each.step.module, each.name): each.step for each in functions.values()}
        self.project = Project(project.modules, chosen)
        graded = {step for each in functions.values() for step in (each.step, each.origin)}
        # The template names of those that a stand-in can replace: by step, by name, and by a name
        # that is never bound.
        self._steps: dict[Step | None, str] = {}
        self._names: dict[str, str] = {}
        self._missing: dict[str, str] = {}
        for signature in signatures:
            name, function = signature.name, functions.get(signature.name)
            if not function:
                self._names[name] = name
                self._missing |= dict.fromkeys(signature.aliases, name)
            elif function.is_replaceable:
                self._steps |= {function.step: name, function.origin: name}
                self._names |= {name: name, function.name: name}
        self._changes_to = cache(partial(_changes, graded))
        self._shims = cache(_shims)
        self._lookups = 0

    def reach(self, function: Candidate) -> Reach:
        """First what it needs itself, then what the graded functions that it calls need."""
        reach, start = Reach(), Use(function.step.module, function.name)
        near, far, seen = [start], list[Use](), {start}
        for own, uses in (True, near), (False, far):
            while uses:
                use = uses.pop()
                origin = self.project.origin(use.module, root(use.path), use.horizon)
                other = self._graded_function(use, origin) if use is not start else None
                if other and other != function.signature.name:
                    reach.calls.setdefault(other, use.written or root(use.path))
                    if not origin or origin.error:
                        continue
                    if own and origin in self._steps:
                        far.append(use)
                        continue
                found: list[Use] = []
                for step in self._providers(use, reach):
                    found += _onward(step, use) + _keep(step, reach, own)
                self._lookups += len(found) + len(use.module.stars) + 1
                if self._lookups > MAX_LINKS:
                    raise Tangled(start.module.source)
                uses += [each for each in dict.fromkeys(found) if each not in seen]
                seen.update(found)
        return reach

    def _graded_function(self, use: Use, origin: Step | None) -> str | None:
        if origin in self._steps:
            return self._steps[origin]
        if origin and (not origin.callable or isinstance(origin.node, ast.Import)):
            return None
        unbound = not origin and not use.module.stars
        return self._names.get(use.path) or (self._missing.get(use.path) if unbound else None)

    def _providers(self, use: Use, reach: Reach) -> Iterator[Step]:
        """The last binding that is sure to have run, and all that may bind or change it since."""
        module, name = use.module, root(use.path)
        if module.stars:
            yield from self.project.library_stars(module, name, use.horizon)
            last = self.project.binding(module, name, use.horizon)
            if last and last in module.stars:
                yield last
            elif not last and name not in vars(builtins):  # a module may pass on a library's names
                yield from (s for s in module.stars if s.index < use.horizon and s.target)

        bindings, sure = self._bindings(use, reach)
        yield from bindings
        if sure and isinstance(sure.node, ast.Import) and not sure.target:
            # Of what is done to a library, only a shim such as `np.float = float` is of the work.
            for path in accumulate(use.path.split("."), "{}.{}".format):
                yield from self._shims(module, name).get(path, ())
            return

        changes = self._changes_to(module, name)
        for at in reversed(range(bisect_left(changes, use.horizon, key=by_index))):
            step = changes[at]
            if sure and step.index <= sure.index:
                break
            yield step
            if (step, use.path, sure) in reach.changes:
                break
            reach.changes.add((step, use.path, sure))

    def _bindings(self, use: Use, reach: Reach) -> tuple[list[Step], Step | None]:
        """Back to the binding that is sure to have run, if there is one; and that binding."""
        module, name = use.module, root(use.path)
        steps, found, sure = module.bindings.get(name, []), [], None
        # Before the reader's own top-level statement, the way back is the same for all readers.
        shared = module.steps[use.position].top.index if use.position != END else END
        for at in reversed(range(self.project.visible(module, name, use.horizon))):
            found.append(step := steps[at])
            # `import a.b` adds to `a`, and does not replace it.
            adds = step.imported and step.imported.is_nested
            if step.index < use.position <= step.until and not adds:
                sure = step
                break
            if step.index < shared and (step, use.path) in reach.sure:
                sure = reach.sure[step, use.path]
                break
        reach.sure |= {(step, use.path): sure for step in found if step.index < shared}
        return found, sure


def _changes(graded: set[Step], module: Module, name: str) -> list[Step]:
    """The steps that change the value, also by calling a function that binds or changes it."""
    steps = set(module.changes.get(name, ()))
    functions, seen = list(module.writers.get(name, ())), set[str]()
    # A graded function's own log is no reason to run the training that fills it.
    for function in (each for each in functions if each not in graded):
        for callee in function.names.now.bound - seen:
            seen.add(callee)
            steps.update(module.callers.get(callee, ()))
            functions += module.wrappers.get(callee, ())
    return sorted(steps, key=by_index)


def _shims(module: Module, name: str) -> dict[str, list[Step]]:
    """The assignments to the name's attributes, by dotted path. Those that come after the first
    definition are a test's mocks."""
    start = next((step.index for step in module.steps if step.names.depth), END)
    found: dict[str, list[Step]] = {}
    for step in takewhile(lambda step: step.index < start, module.changes.get(name, ())):
        for target in getattr(step.node, "targets", ()):
            for each in getattr(target, "elts", [target]):
                found.setdefault(ast.unparse(each), []).append(step)
    return found


def _onward(step: Step, use: Use) -> list[Use]:
    """What using the step's value reads in its turn."""
    written = use.written or root(use.path)
    uses = [Use(step.module, path, use.position, use.horizon) for path in sorted(step.latent)]
    if step.imported:
        uses += _imported(step.imported, use.path, written)
    elif isinstance(step.value, ast.Name):
        uses.append(Use(step.module, step.value.id, step.index, step.horizon, written))
    return uses


def _imported(imported: Import, path: str, written: str = "") -> list[Use]:
    if not (module := imported.target):
        return []
    if not imported.whole:
        return [Use(module, imported.original(path), written=written)]
    prefix = imported.alias.asname or imported.alias.name
    if path.startswith(prefix + "."):
        return [Use(module, path[len(prefix) + 1 :])]
    passed_on = module.bindings.items() if path == prefix else ()
    return [Use(module, name) for name, steps in passed_on if steps[-1].callable]


def _keep(first: Step, reach: Reach, own: bool) -> list[Use]:
    """Adds a step with its block's header, and returns what they read as they run."""
    uses, steps = [], [first]
    while steps:
        step = steps.pop()
        if step in reach.steps:
            continue
        reach.steps[step] = own
        steps += [*step.companions, step.parent] if step.parent else step.companions
        now = step.names.now
        alias = isinstance(step.value, ast.Name) and step is first and not now.changed
        if not alias:  # an alias is followed under the name that was written
            uses += [Use(step.module, path, step.index, step.horizon) for path in now.reads]
        for imported in step.names.imports:
            uses += [use for path in imported.reads for use in _imported(imported, path)]
    return uses
