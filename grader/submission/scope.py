"""Which module-level names a piece of code reads, binds and changes."""

import ast
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# Library methods that change their object, and functions that change their first argument.
_METHODS = (
    "add append appendleft clear discard extend fill fit fit_transform insert itemset partial_fit "
    "pop popitem popleft put readline remove resize reverse seed setdefault setflags sort update"
)
_FUNCTIONS = "at copyto fill_diagonal heapify heappush insort next place putmask setattr shuffle"


class Mutators:
    """The calls known to change something. A module adds its own as they are defined."""

    def __init__(self) -> None:
        self.methods = set(_METHODS.split())
        # For each function, the positions and names of the parameters that it changes.
        self.functions: dict[str, set[int | str]] = {name: {0} for name in _FUNCTIONS.split()}


class Import(Struct, eq=False):
    """One name of an import statement."""

    node: ast.Import | ast.ImportFrom
    alias: ast.alias

    @property
    def bound(self) -> str:
        return self.alias.asname or root(self.alias.name)

    @property
    def is_nested(self) -> bool:
        """`import a.b`, which binds `a`."""
        return "." in self.alias.name and not self.alias.asname

    def spell(self, path: str) -> str:
        """The full name of a path that starts with the bound name: np.exp is numpy.exp."""
        rest = path if self.bound == "*" else self.alias.name + path[len(self.bound) :]
        if isinstance(self.node, ast.ImportFrom):
            return f"{self.node.module}.{rest}" if self.node.module else rest
        return rest if self.alias.asname else path


class Names(Struct):
    """Reads are dotted paths ("np.linalg.inv"), each with its first line."""

    # Read as the code runs; and only when a function that it defines is called.
    now: dict[str, int] = {}
    later: dict[str, int] = {}
    bound: set[str] = set()
    changed: set[str] = set()
    called: set[str] = set()
    # What the functions that it defines call, and the globals that they bind or change.
    called_later: set[str] = set()
    written_later: set[str] = set()
    declared_global: set[str] = set()
    # (the name that it is called on or "", the method) -> line
    methods: dict[tuple[str, str], int] = {}
    imports: list[Import] = []
    # Imports inside functions, and the paths read through them.
    inner_imports: list[Import] = []
    inner_reads: list[tuple[Import, str, int]] = []
    annotations: list[ast.expr] = []
    # How deeply functions nest in it. From 2 on, calling it may make a function.
    depth: int = 0


def root(path: str) -> str:
    return path.partition(".")[0]


def base_name(node: ast.AST) -> str:
    """The name that `a.b[0].c` starts from, or ""."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, [arguments.vararg, arguments.kwarg])
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def scan(nodes: Iterable[ast.AST | None], mutators: Mutators) -> Names:
    """The names of one scope. This is the reader's hot loop, so common nodes come first."""
    names = Names()
    stack: list[Any] = list(nodes)
    while stack:
        node = stack.pop()
        kind: object = type(node)
        if kind is ast.Name:
            if type(node.ctx) is ast.Load:
                _note(names.now, node.id, node.lineno)
            else:
                names.bound.add(node.id)
        elif kind is ast.BinOp:
            stack += node.left, node.right
        elif kind is ast.Constant or not hasattr(node, "_fields"):
            continue
        elif kind is ast.Attribute and type(node.ctx) is ast.Load:
            path = ""
            while type(node) is ast.Attribute:
                path = f".{node.attr}{path}"
                node = node.value
            if type(node) is ast.Name:
                _note(names.now, node.id + path, node.lineno)
            else:
                stack.append(node)
        elif kind in (ast.FunctionDef, ast.Lambda, ast.AsyncFunctionDef):
            stack += _function(node, names, mutators)
        elif kind in (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp):
            inner = scan(ast.iter_child_nodes(node), mutators)
            targets = scan([each.target for each in node.generators], mutators).bound
            _merge(inner, names, targets)
            names.bound |= inner.bound - targets
            if targets & {root(path) for path in inner.now}:  # as in [x for x in x]
                stack.append(node.generators[0].iter)
        elif kind is ast.ClassDef:
            inner = scan(node.body, mutators)
            _merge(inner, names, set())
            names.inner_imports += inner.imports
            names.depth = max(names.depth, 2)
            stack += *_decorated(node, names), *node.bases, *node.keywords
        else:
            _effects(node, names, mutators)
            for field in node._fields:
                child = getattr(node, field, None)
                if type(child) is list:
                    stack += child
                elif field != "ctx":
                    stack.append(child)
    return names


def _note(reads: dict[Any, int], key: object, line: int) -> None:
    if line <= reads.get(key, line):
        reads[key] = line


def _effects(node: ast.AST, names: Names, mutators: Mutators) -> None:
    match node:
        case ast.Call():
            _call(node, names, mutators)
        case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute():
            names.changed.add(base_name(node))
        case ast.AugAssign(target=ast.Name(id=name)):
            names.changed.add(name)
            _note(names.now, name, node.lineno)
        case ast.AnnAssign():
            names.annotations.append(node.annotation)
        case ast.Import() | ast.ImportFrom():
            imports = [Import(node, alias) for alias in node.names]
            names.imports += imports
            names.bound.update(each.bound for each in imports)
        case ast.Global():
            names.declared_global.update(node.names)
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
            names.bound.add(node.name)


def _call(call: ast.Call, names: Names, mutators: Mutators) -> None:
    name = last_name(call.func)
    if isinstance(call.func, ast.Attribute):
        owner = base_name(call.func)
        _note(names.methods, (owner, name), call.lineno)
        if name in mutators.methods or any(each.arg == "inplace" for each in call.keywords):
            names.changed.add(owner)
    else:
        names.called.add(name)
    changes = mutators.functions.get(name, ())
    if changes or call.keywords:
        given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        names.changed.update(base_name(v) for key, v in given if key in changes or key == "out")


def _decorated(node: Definition | ast.ClassDef, names: Names) -> list[ast.expr]:
    if isinstance(node, ast.Lambda):
        return []
    names.bound.add(node.name)
    names.called.update(map(last_name, node.decorator_list))
    return node.decorator_list


def _function(node: Definition, names: Names, mutators: Mutators) -> list[ast.expr | None]:
    """Takes in the body, and returns the parts that run when the function is defined."""
    arguments = parameters(node.args)
    inner = scan(node.body if isinstance(node.body, list) else [node.body], mutators)
    local = (inner.bound - inner.declared_global) | {each.arg for each in arguments}
    imported = {each.bound: each for each in inner.imports}
    for path, line in (inner.later | inner.now).items():
        if (name := root(path)) in imported:
            names.inner_reads.append((imported[name], path, line))
        elif name not in local:
            _note(names.later, path, line)
    for (owner, method), line in inner.methods.items():
        if owner not in imported:
            _note(names.methods, ("" if owner in local else owner, method), line)
    names.called_later |= (inner.called | inner.called_later) - local
    names.written_later |= (inner.changed | inner.written_later | inner.bound) - local
    names.inner_imports += inner.imports + inner.inner_imports
    names.inner_reads += inner.inner_reads
    names.depth = max(names.depth, inner.depth + 1)

    changed = [(at, each.arg) for at, each in enumerate(arguments) if each.arg in inner.changed]
    if changed and not isinstance(node, ast.Lambda):
        mutators.functions[node.name] = {key for pair in changed for key in pair}
        if changed[0] == (0, "self"):
            mutators.methods.add(node.name)

    written = [*(each.annotation for each in arguments), getattr(node, "returns", None)]
    annotations = [each for each in written if each]
    names.annotations += annotations + inner.annotations
    return [*_decorated(node, names), *node.args.defaults, *node.args.kw_defaults, *annotations]


def _merge(inner: Names, names: Names, local: set[str]) -> None:
    """Takes in a scope that runs at once: a comprehension, or a class's body."""
    for reads, into in ((inner.now, names.now), (inner.later, names.later)):
        for path, line in reads.items():
            if root(path) not in local:
                _note(into, path, line)
    names.methods = inner.methods | names.methods
    names.changed |= inner.changed - local
    names.called |= inner.called - local
    names.called_later |= inner.called_later
    names.written_later |= inner.written_later
    names.inner_imports += inner.inner_imports
    names.inner_reads += inner.inner_reads
    names.annotations += inner.annotations
    names.depth = max(names.depth, inner.depth)
