"""A parsed source as a flat list of steps, with what each binds, changes and reads."""

import ast
import builtins
import re
import sys
from collections import defaultdict

from msgspec import Struct

from grader.errors import InputError
from grader.submission.imports import Import, root
from grader.submission.program import Place, SourceProblem
from grader.submission.recovery import parse
from grader.submission.scope import Effects, Names, Scanner, base_name, last_name
from grader.submission.source import Source
from grader.submission.views import Views

# The position after every step: when the graded functions are called.
END = sys.maxsize
# Links between names can grow by the square of their number. Large real modules have 15,000.
MAX_LINKS = 1_000_000
_FUNCTION_MAKERS = {"partial", "frompyfunc", "lambdify", "namedtuple", "make_dataclass", "poly1d"}
_LOADER = re.compile(r"read|load|genfrom|fromfile|open$|input$|(as)?array$|rand|DataFrame$")


class Tangled(InputError):
    def __init__(self, source: Source) -> None:
        super().__init__(f"{source.file} is too tangled to follow; simplify it.")


class Step(Struct, eq=False):
    """A simple statement, one name of an import, a definition, or the header of a block."""

    module: "Module"
    index: int
    node: ast.stmt
    names: Names
    # The header of its block, and the position up to which its bindings are sure to have run.
    parent: "Step | None"
    until: int = END
    # It sees the steps before this position: in a loop, also those that follow it.
    horizon: int = 0
    # The order of running: its index, unless it was lifted out of a block.
    turn: int = 0
    # For a header, the steps in its blocks. What must run if it does: a loop's `break`, say.
    children: "list[Step]" = []
    companions: "list[Step]" = []
    imported: Import | None = None
    # It is one of several assignments that were written as one.
    is_part: bool = False
    error: SourceProblem | None = None
    # It binds something to call; or data that comes from a file, a prompt or an array.
    callable: bool = False
    loaded: bool = False
    # The paths that its value may read when it is used.
    latent: frozenset[str] = frozenset()

    @property
    def top(self) -> "Step":
        return self.parent.top if self.parent else self

    @property
    def place(self) -> Place:
        return self.module.source.place(self.node.lineno)

    @property
    def target(self) -> "Module | None":
        """The student's own module that it imports from."""
        return self.imported.target if self.imported else None

    @property
    def value(self) -> ast.expr | None:
        return self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None


class Module:
    def __init__(self, source: Source) -> None:
        body, self.code, self.errors = parse(source)
        self.source, self.name = source, ""  # `link` gives it a name
        self.steps: list[Step] = []
        self.stars: list[Step] = []
        # For each name, in order, the steps that bind it and those that change its value.
        self.bindings: dict[str, list[Step]] = defaultdict(list)
        self.changes: dict[str, list[Step]] = defaultdict(list)
        # The steps that call it; and the functions that call it, or that bind or change it.
        self.callers: dict[str, list[Step]] = defaultdict(list)
        self.wrappers: dict[str, list[Step]] = defaultdict(list)
        self.writers: dict[str, list[Step]] = defaultdict(list)
        self._scan = Scanner().scan
        self._latent: dict[str, frozenset[str]] = {}
        self._views, self._links = Views(self._count), 0
        self._bound: set[str] = set()
        self._flatten(_that_ran(body, source.unrun), None)
        for step in self.steps:
            self._record(step)

    def _add(self, node: ast.stmt, names: Names, parent: Step | None) -> Step:
        index = len(self.steps)
        step = Step(self, index, node, names, parent, horizon=index, turn=index)
        step.error = self.errors.get(node.lineno)
        self.steps.append(step)
        self._bound |= names.now.bound
        for name in names.now.called:
            self.callers[name].append(step)
        for name in names.later.called:
            self.wrappers[name].append(step)
        for name in names.later.bound | names.later.changed:
            self.writers[name].append(step)
        if parent:
            parent.children.append(step)
        return step

    def _flatten(self, body: list[ast.stmt], parent: Step | None) -> None:
        for node in body:
            match node:
                case ast.Import() | ast.ImportFrom():
                    for imported in (Import(node, alias) for alias in node.names):
                        names = Names(Effects(bound={imported.bound}), imports=[imported])
                        self._add(node, names, parent).imported = imported
                case ast.If(ast.Compare(), orelse=[]) if not parent and _is_main(node.test):
                    self._flatten(node.body, None)
                case ast.If() | ast.For() | ast.While() | ast.With() | ast.Try():
                    self._block(node, parent)
                case ast.Assign([ast.Tuple()], ast.Tuple()) if parts := self._parts(node):
                    for part in parts:
                        self._add(part, self._scan([part]), parent).is_part = True
                case ast.AnnAssign(value=None):  # it binds nothing
                    self._add(node, Names(), parent)
                case _:
                    self._add(node, self._scan([node]), parent)

    def _parts(self, node: ast.Assign) -> list[ast.Assign]:
        """`a, b = 1, f()` as an assignment for each name, where that means the same."""
        targets, values = (getattr(side, "elts", []) for side in (*node.targets, node.value))
        if len(targets) != len(values) or ast.Starred in map(type, targets + values):
            return []
        # A call may read the old value of a name, so constants are bound last.
        pairs = sorted(zip(targets, values, strict=True), key=lambda p: type(p[1]) is ast.Constant)
        computed = [target for target, value in pairs if type(value) is not ast.Constant]
        now, early = self._scan([node]).now, self._scan(computed[:-1]).now.bound
        swaps = (now.bound | now.changed) & set(map(root, now.reads))
        if swaps or (now.called & self._bound and early & self._bound):
            return []
        return [ast.copy_location(ast.Assign([target], value), node) for target, value in pairs]

    def _block(self, node: ast.stmt, parent: Step | None) -> None:
        handlers: list[ast.ExceptHandler] = getattr(node, "handlers", [])
        inner = ast.stmt | ast.ExceptHandler
        parts = [part for part in ast.iter_child_nodes(node) if not isinstance(part, inner)]
        names = self._scan([*parts, *(handler.type for handler in handlers)])
        header = self._add(node, names, parent)
        first, *last = (getattr(node, part, []) for part in ("body", "orelse", "finalbody"))
        blocks = []
        for body in [first, *(handler.body for handler in handlers), *last]:
            start = len(self.steps)
            self._flatten(body, header)
            blocks.append(self.steps[start:])
            for step in blocks[-1]:
                step.until = min(step.until, len(self.steps) - 1)
        if isinstance(node, ast.For | ast.While):
            header.until = len(self.steps) - 1
            header.companions = [s for s in blocks[0] if type(s.node) in (ast.Break, ast.Continue)]
            for step in [header, *blocks[0]] if isinstance(node, ast.While) else blocks[0]:
                step.horizon = len(self.steps)
        # Whether a handler or `else` runs depends on all that was tried.
        for block in blocks[1:-1] if handlers else []:
            for step in block:
                step.companions = step.companions + blocks[0] if step.companions else blocks[0]

    def _record(self, step: Step) -> None:
        now = step.names.now
        step.callable = bool(step.imported) or self._is_callable(step.value or step.node)
        if step.imported and step.imported.bound == "*":
            self.stars.append(step)
            return
        read = {root(path) for path in now.reads}
        sources = {name: self.bindings[name][-1] for name in read if name in self.bindings}
        calls = now.called | {method for _, method in step.names.methods}
        step.loaded = not step.callable and (
            any(map(_LOADER.match, calls)) or any(each.loaded for each in sources.values())
        )
        # `cost = cost(theta)` and `sum = 0` do not unmake a function that is called.
        spared = set() if step.callable else {n for n in now.bound if self._is_called(n, step)}
        bound = now.bound - spared
        changed = self._views.changed_with(now.changed) - {"", *spared}
        # The result of a plain function holds none of that function's code. What is changed, or
        # bound in a block that may not run, still holds what it held.
        plain = {name for name in now.called & sources.keys() if sources[name].names.depth == 1}
        holders = (read - plain) | changed | (bound if step.parent else set())
        held = (self._latent.get(name, ()) for name in holders)
        step.latent = frozenset(step.names.later.reads).union(*held)
        self._latent |= dict.fromkeys(changed | bound, step.latent)
        self._count(len(step.latent))

        for name in changed:
            self.changes[name].append(step)
        for name in bound:
            self.bindings[name].append(step)
        self._share(step, bound)
        # A loop's first lines see what its last ones bound in the round before.
        if isinstance(step.node, ast.For | ast.While):
            for inner in self.steps[step.index + 1 : step.until + 1]:
                self._share(inner, inner.names.now.bound)

    def _share(self, step: Step, bound: set[str]) -> None:
        source = base_name(getattr(step.node, "iter", step.value or step.node))
        for name in bound:
            self._views.bind(
                name, source, is_alias=isinstance(step.value, ast.Name), is_sure=not step.parent
            )

    def _count(self, links: int) -> None:
        self._links += links
        if self._links > MAX_LINKS:
            raise Tangled(self.source)

    def _is_called(self, name: str, step: Step) -> bool:
        wrappers = self.wrappers.get(name, [])
        if earlier := self.bindings.get(name):
            return earlier[-1].callable and bool(wrappers or name in step.names.now.called)
        return name in vars(builtins) and bool(wrappers) and wrappers[0].index < step.index

    def _is_callable(self, node: ast.AST) -> bool:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
                return True
            case ast.Name() | ast.Attribute():
                known = self.bindings.get(base_name(node))
                if known:
                    return known[-1].callable
                return bool(self.stars) or isinstance(node, ast.Attribute)
            case ast.IfExp():
                return self._is_callable(node.body) or self._is_callable(node.orelse)
            case ast.Tuple():
                return any(isinstance(each, ast.Lambda) for each in node.elts)
            case ast.Call():
                maker = self.bindings.get(getattr(node.func, "id", ""))
                if maker and maker[-1].names.depth > 1 and _returns_code(maker[-1].node):
                    return True
                wraps = len(node.args) == 1 and self._is_callable(node.args[0])
                return wraps or last_name(node.func) in _FUNCTION_MAKERS
        return False


def _that_ran(body: list[ast.stmt], unrun: set[int]) -> list[ast.stmt]:
    """A block or a call that an error stopped has run in part, and counts. So does what stands
    before the last semicolon of that line."""
    if not unrun:
        return body
    last = {node.lineno: node for node in body}

    def ran(node: ast.stmt) -> bool:
        if node.lineno in unrun and node.lineno - 1 in unrun:
            return False
        in_part = hasattr(node, "body") or type(node) is ast.Expr or node is not last[node.lineno]
        return in_part or node.end_lineno not in unrun

    return list(filter(ran, body))


def _is_main(test: ast.expr) -> bool:
    return ast.unparse(test) in ("__name__ == '__main__'", "'__main__' == __name__")


def _returns_code(node: ast.stmt) -> bool:
    """Is this a class, or a function that returns a function defined in it?"""
    if not isinstance(node, ast.FunctionDef):
        return True
    inner = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
    returned = (each.value for each in node.body if isinstance(each, ast.Return))
    return any(isinstance(v, ast.Lambda) or getattr(v, "id", "") in inner for v in returned)
