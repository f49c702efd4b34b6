"""Which module-level names a piece of code reads, binds and changes."""

import ast
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from grader.submission.imports import Import, root

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# Library methods that change their object, and functions that change their first argument.
_METHODS = (
    "add append appendleft clear discard extend fill fit fit_transform insert itemset partial_fit "
    "pop popitem popleft put readline remove resize reverse seed setdefault setflags sort update"
)
_FUNCTIONS = "at copyto fill_diagonal heapify heappush insort next place putmask setattr shuffle"
# What holds no name: constants, operators, and the plain values in a node's fields.
_LEAVES = {ast.Constant, str, int, type(None), *ast.operator.__subclasses__()}


class Mutators:
    """The calls known to change something. A module adds its own as they are defined."""

    def __init__(self) -> None:
        self.methods = set(_METHODS.split())
        # For each function, the positions and names of the parameters that it changes.
        self.functions: dict[str, set[int | str]] = {name: {0} for name in _FUNCTIONS.split()}


class Effects(Struct):
    """What code does to the names outside it."""

    # Dotted paths ("np.linalg.inv"), each with its first line.
    reads: dict[str, int] = {}
    bound: set[str] = set()
    changed: set[str] = set()
    called: set[str] = set()

    def take(self, inner: "Effects", local: set[str]) -> None:
        for path, line in inner.reads.items():
            if root(path) not in local:
                _note(self.reads, path, line)
        self.bound |= inner.bound - local
        self.changed |= inner.changed - local
        self.called |= inner.called - local


class Names(Struct):
    # As the code runs; and only when a function that it defines is called.
    now: Effects = field(default_factory=Effects)
    later: Effects = field(default_factory=Effects)
    declared_global: set[str] = set()
    # (the name that it is called on or "", the method) -> line
    methods: dict[tuple[str, str], int] = {}
    # The imports at any depth, and this scope's own by the name that they bind.
    imports: list[Import] = []
    imported: dict[str, Import] = {}
    annotations: list[ast.expr] = []
    # How deeply functions nest in it. From 2 on, calling it may make a function.
    depth: int = 0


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
                _note(names.now.reads, node.id, node.lineno)
            else:
                names.now.bound.add(node.id)
        elif kind is ast.BinOp:
            stack += node.left, node.right
        elif kind in _LEAVES:
            continue
        elif kind is ast.Call:
            stack += _call(node, names, mutators)
        elif kind is ast.Attribute and type(node.ctx) is ast.Load:
            path = ""
            while type(node) is ast.Attribute:
                path = f".{node.attr}{path}"
                node = node.value
            if type(node) is ast.Name:
                _note(names.now.reads, node.id + path, node.lineno)
            else:
                stack.append(node)
        elif enter := _SCOPES.get(kind):
            stack += enter(node, names, mutators)
        else:
            _effects(node, names)
            for part in getattr(node, "_fields", ()):
                child = getattr(node, part, None)
                if type(child) is list:
                    stack += child
                elif child and part != "ctx":
                    stack.append(child)
    return names


def _note(reads: dict[Any, int], key: object, line: int) -> None:
    if line <= reads.get(key, line):
        reads[key] = line


def _effects(node: ast.AST, names: Names) -> None:
    match node:
        case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute():
            names.now.changed.add(base_name(node))
        case ast.AugAssign(target=ast.Name(id=name)):
            names.now.changed.add(name)
            _note(names.now.reads, name, node.lineno)
        case ast.AnnAssign():
            names.annotations.append(node.annotation)
        case ast.Import() | ast.ImportFrom():
            for imported in (Import(node, alias) for alias in node.names):
                names.imports.append(imported)
                names.imported[imported.bound] = imported
                names.now.bound.add(imported.bound)
        case ast.Global():
            names.declared_global.update(node.names)
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
            names.now.bound.add(node.name)


# Each of the next four takes in a node, and returns the parts that the scope around it runs.


def _call(call: ast.Call, names: Names, mutators: Mutators) -> list[ast.AST]:
    name, changed = last_name(call.func), names.now.changed
    if isinstance(call.func, ast.Attribute):
        owner = base_name(call.func)
        _note(names.methods, (owner, name), call.lineno)
        if name in mutators.methods or "inplace" in [each.arg for each in call.keywords]:
            changed.add(owner)
    else:
        names.now.called.add(name)
    changes = mutators.functions.get(name, ())
    if changes or call.keywords:
        given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        changed.update(base_name(value) for key, value in given if key in changes or key == "out")
    return [call.func, *call.args, *call.keywords]


def _function(node: Definition, names: Names, mutators: Mutators) -> list[ast.AST | None]:
    arguments = parameters(node.args)
    inner = scan(node.body if isinstance(node.body, list) else [node.body], mutators)
    for path, line in (inner.later.reads | inner.now.reads).items() if inner.imported else ():
        if imported := inner.imported.get(root(path)):
            imported.reads[path] = line
    local = (inner.now.bound - inner.declared_global) | {each.arg for each in arguments}
    _enclose(inner, local, names, names.later, inner.depth + 1)

    changed = [(at, each.arg) for at, each in enumerate(arguments) if each.arg in inner.now.changed]
    if changed and not isinstance(node, ast.Lambda):
        mutators.functions[node.name] = {key for pair in changed for key in pair}
        if changed[0] == (0, "self"):
            mutators.methods.add(node.name)

    written = [*(each.annotation for each in arguments), getattr(node, "returns", None)]
    annotations = [each for each in written if each]
    names.annotations += annotations
    return [*_decorated(node, names), *node.args.defaults, *node.args.kw_defaults, *annotations]


def _comprehension(node: ast.GeneratorExp, names: Names, mutators: Mutators) -> list[ast.AST]:
    first = node.generators[0]
    parts = [*ast.iter_child_nodes(node), first.target, *first.ifs]
    inner = scan((part for part in parts if part is not first), mutators)
    targets = scan([each.target for each in node.generators], mutators).now.bound
    _enclose(inner, targets, names, names.now, inner.depth)
    return [first.iter]


def _class(node: ast.ClassDef, names: Names, mutators: Mutators) -> list[ast.AST]:
    inner = scan(node.body, mutators)
    inner.now.bound.clear()  # they are the class's, yet hide no global from its methods
    _enclose(inner, set(), names, names.now, 2)
    return [*_decorated(node, names), *node.bases, *node.keywords]


_SCOPES: dict[object, Any] = {
    **dict.fromkeys([ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda], _function),
    **dict.fromkeys([ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp], _comprehension),
    ast.ClassDef: _class,
}


def _decorated(node: Definition | ast.ClassDef, names: Names) -> list[ast.expr]:
    if isinstance(node, ast.Lambda):
        return []
    names.now.bound.add(node.name)
    names.now.called.update(map(last_name, node.decorator_list))
    return node.decorator_list


def _enclose(inner: Names, local: set[str], names: Names, when: Effects, depth: int) -> None:
    """Takes in all that an inner scope does to other names than its `local` ones."""
    when.take(inner.now, local)
    names.later.take(inner.later, local)
    for (owner, method), line in inner.methods.items():
        if owner not in inner.imported:
            _note(names.methods, ("" if owner in local else owner, method), line)
    names.imports += inner.imports
    names.annotations += inner.annotations
    names.depth = max(names.depth, depth)
