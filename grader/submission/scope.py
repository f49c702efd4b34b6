"""Which module-level names a piece of code reads, binds and changes."""

import ast
from collections.abc import Iterable
from typing import Any, get_args

from msgspec import Struct, field

from grader.submission.imports import Import, root

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_DEFINITIONS = set(get_args(Definition))
_COMPREHENSIONS = {ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp}

# Library methods that change their object, and functions that change their first argument.
_METHODS = (
    "add append appendleft clear discard extend fill fit fit_transform insert itemset partial_fit "
    "pop popitem popleft put readline remove resize reverse seed setdefault setflags sort update "
    "add_argument register set_defaults set_params"
)
_FUNCTIONS = "at copyto fill_diagonal heapify heappush insort next place putmask setattr shuffle"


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


def is_blank(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return all(map(is_blank, node.body))
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None):
            return True
        case ast.Return(ast.Constant(value)) | ast.Lambda(body=ast.Constant(value)):
            return value is None or value is ...
        case ast.Raise(exc=ast.Call(func=error)) | ast.Raise(exc=error) if error:
            return last_name(error) in ("NotImplementedError", "NotImplemented")
    return False


class Scanner:
    """Scans one module's code in order, and learns on the way which calls change something."""

    def __init__(self) -> None:
        self.methods = set(_METHODS.split())
        # For each function, the positions and names of the parameters that it changes.
        self.functions: dict[str, set[int | str]] = {name: {0} for name in _FUNCTIONS.split()}

    def scan(self, nodes: Iterable[ast.AST | None]) -> Names:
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
            elif kind is ast.Constant:
                continue
            elif kind is ast.Call:
                self._call(node, names)
                stack += node.func, *node.args, *node.keywords
            elif kind is ast.Attribute and type(node.ctx) is ast.Load:
                path = ""
                while type(node) is ast.Attribute:
                    path = f".{node.attr}{path}"
                    node = node.value
                if type(node) is ast.Name:
                    _note(names.now.reads, node.id + path, node.lineno)
                else:
                    stack.append(node)
            elif kind in _DEFINITIONS:
                stack += self._function(node, names)
            elif kind in _COMPREHENSIONS:
                stack.append(self._comprehension(node, names))
            elif kind is ast.ClassDef:
                inner = self.scan(node.body)
                inner.now.bound.clear()  # they are the class's, yet hide no global from its methods
                _enclose(inner, set(), names, names.now, 2)
                stack += *_decorated(node, names), *node.bases, *node.keywords
            else:
                _effects(node, names)
                for part in getattr(node, "_fields", ()):
                    child = getattr(node, part, None)
                    if type(child) is list:
                        stack += child
                    elif child and part != "ctx":
                        stack.append(child)
        return names

    def _call(self, call: ast.Call, names: Names) -> None:
        name, changed = last_name(call.func), names.now.changed
        if isinstance(call.func, ast.Attribute):
            owner = base_name(call.func)
            _note(names.methods, (owner, name), call.lineno)
            if name in self.methods or "inplace" in [each.arg for each in call.keywords]:
                changed.add(owner)
        else:
            names.now.called.add(name)
        changes = self.functions.get(name, ())
        if changes or call.keywords:
            given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
            changed.update(base_name(v) for key, v in given if key in changes or key == "out")

    def _function(self, node: Definition, names: Names) -> list[ast.AST | None]:
        """Takes in the body, and returns the parts that run when the function is defined."""
        arguments = [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
        inner = self.scan(node.body if isinstance(node.body, list) else [node.body])
        for path, line in (inner.later.reads | inner.now.reads).items() if inner.imported else ():
            if imported := inner.imported.get(root(path)):
                imported.reads[path] = line
        local = (inner.now.bound - inner.declared_global) | {each.arg for each in arguments}
        _enclose(inner, local, names, names.later, inner.depth + 1)

        changed = [(at, a.arg) for at, a in enumerate(arguments) if a.arg in inner.now.changed]
        if changed and not isinstance(node, ast.Lambda):
            self.functions[node.name] = {key for pair in changed for key in pair}
            if changed[0] == (0, "self"):
                self.methods.add(node.name)

        written = [*(each.annotation for each in arguments), getattr(node, "returns", None)]
        annotations = [each for each in written if each]
        names.annotations += annotations
        return [*_decorated(node, names), *node.args.defaults, *node.args.kw_defaults, *annotations]

    def _comprehension(self, node: ast.GeneratorExp, names: Names) -> ast.expr:
        """Takes in all but the first iterable, which is read outside it."""
        first = node.generators[0]
        parts = [*ast.iter_child_nodes(node), first.target, *first.ifs]
        inner = self.scan(part for part in parts if part is not first)
        targets = self.scan([each.target for each in node.generators]).now.bound
        _enclose(inner, targets, names, names.now, inner.depth)
        return first.iter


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


def _decorated(node: Definition | ast.ClassDef, names: Names) -> list[ast.expr]:
    if isinstance(node, ast.Lambda):
        return []
    names.now.bound.add(node.name)
    names.now.called.update(map(last_name, node.decorator_list))
    registries = (each for each in node.decorator_list if last_name(each) == "register")
    names.now.changed.update(base_name(each) for each in registries if type(each) is ast.Attribute)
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
