"""Small edits of Python source, each a slip that a person might make or mend.

They find a student's faulty line, and make the mutants that `grade verify` must catch.
"""

import ast
import copy
import math
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

from msgspec import Struct

_ARITHMETIC: list[type[ast.operator]] = [ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult]
_OPERATORS: dict[type, list[Any]] = {
    **{kind: [other for other in _ARITHMETIC if other is not kind] for kind in _ARITHMETIC},
    ast.FloorDiv: [ast.Div, ast.Mod],
    ast.Mod: [ast.FloorDiv, ast.Div],
    ast.BitXor: [ast.Pow],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt, ast.GtE],
    ast.LtE: [ast.Lt, ast.GtE, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt, ast.LtE],
    ast.GtE: [ast.Gt, ast.LtE, ast.Lt],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
# Functions and methods that are taken for one another.
_SIBLINGS = [
    family.split()
    for family in (
        "sum mean max prod",
        "min max",
        "minimum maximum",
        "argmin argmax",
        "exp log sqrt square",
        "log log1p log2 log10",
        "exp exp2 expm1",
        "ones zeros empty",
        "ones_like zeros_like",
        "floor ceil round",
        "dot multiply outer",
        "add subtract multiply divide power",
        "hstack vstack column_stack",
        "any all",
        "append extend",
        "lower upper",
        "median mean",
    )
]
_FAR_FETCHED = 4
_NO_PARENTHESES = (
    ast.Name,
    ast.Constant,
    ast.Call,
    ast.Attribute,
    ast.Subscript,
    ast.Slice,
    ast.stmt,
)


class Edit(Struct):
    """`source` is the whole text after the edit; `text`, on `line`, is what it touched."""

    line: int
    text: str
    source: str


def edits(source: str, far_fetched: bool = True) -> list[Edit]:
    """Every edit within the functions of `source`, the likeliest kinds first. The far-fetched
    ones, which bring a further variable into an expression, are most of them."""
    editor, ranked = _Editor(source), []
    for function in _outermost_functions(ast.parse(source)):
        names = _own_names(function)
        body: list[Any] = [function.body]
        if isinstance(function, ast.FunctionDef):
            body = function.body[ast.get_docstring(function) is not None :]
            ranked += [(1, edit) for edit in editor.moves(body)]
        for node in (node for part in body for node in _walk(part)):
            ranked += editor.edits_of(node, names)
    found: dict[str, Edit] = {}
    for rank, edit in sorted(ranked, key=lambda pair: pair[0]):
        if edit.source != source and (far_fetched or rank < _FAR_FETCHED):
            found.setdefault(edit.source, edit)
    return list(found.values())


def _outermost_functions(node: ast.AST) -> Iterator[ast.FunctionDef | ast.Lambda]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.Lambda):
            yield child
        else:
            yield from _outermost_functions(child)


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that can bear on an answer: not text, messages or prints."""
    if isinstance(node, ast.JoinedStr | ast.Raise | ast.Assert | ast.arguments):
        return
    if isinstance(node, ast.Expr) and ast.unparse(node).startswith(("print(", "'", '"')):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.AnnAssign) and child is node.annotation):
            yield from _walk(child)


def _own_names(function: ast.AST) -> list[str]:
    nodes = list(ast.walk(function))
    stored = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return list(dict.fromkeys([n.arg for n in nodes if isinstance(n, ast.arg)] + stored))


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _neighbours_swapped(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for at in range(len(items) - 1):
        yield [*items[:at], items[at + 1], items[at], *items[at + 2 :]]


def _whole_value_changed(value: ast.expr, names: list[str]) -> Iterator[tuple[int, ast.expr]]:
    """Slips that take in all that a statement assigns or returns."""
    for method in ("sum", "mean"):
        yield 2, ast.Call(ast.Attribute(value, method), [], [])
    for name, op in product(names, (ast.Add, ast.Sub, ast.Mult, ast.Div)):
        yield _FAR_FETCHED, ast.BinOp(value, op(), ast.Name(name))
    used = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    for first, second in combinations([name for name in names if name in used], 2):
        swapped = copy.deepcopy(value)
        for node in ast.walk(swapped):
            if isinstance(node, ast.Name):
                node.id = {first: second, second: first}.get(node.id, node.id)
        yield 2, swapped


def _off_by_one(node: ast.expr) -> list[ast.expr]:
    return [ast.BinOp(node, step(), ast.Constant(1)) for step in (ast.Add, ast.Sub)]


def _replacements(node: ast.AST, names: list[str]) -> Iterator[tuple[int, ast.AST]]:
    """Other forms of one node, each with a rank: the lower, the likelier."""
    match node:
        case ast.BinOp(left, op, right):
            yield from ((0, _with(node, op=other())) for other in _OPERATORS.get(type(op), []))
            yield from [(1, left), (1, right), (1, ast.BinOp(right, op, left))]
            if isinstance(left, ast.BinOp):  # the parentheses, moved
                yield 0, ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
            if isinstance(right, ast.BinOp):
                yield 0, ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
                yield 2, ast.BinOp(right.left, right.op, ast.BinOp(left, op, right.right))
            if isinstance(left, ast.BinOp) and isinstance(right, ast.BinOp):
                joined = ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right.left))
                yield 0, ast.BinOp(joined, right.op, right.right)
                inner = ast.BinOp(ast.BinOp(left.right, op, right.left), right.op, right.right)
                yield 0, ast.BinOp(left.left, left.op, inner)
                for other in _OPERATORS.get(type(left.op), []):  # the same slip, twice
                    yield 2, ast.BinOp(_with(left, op=other()), op, _with(right, op=other()))
            if isinstance(left, ast.UnaryOp):
                yield 0, ast.UnaryOp(left.op, ast.BinOp(left.operand, op, right))
            if isinstance(op, ast.Pow) and isinstance(left, ast.Constant):
                yield 1, _with(node, left=ast.Constant(math.e))
            if isinstance(right, ast.Call) and right.args:
                yield 1, _with(right, args=[ast.BinOp(left, op, right.args[0]), *right.args[1:]])
            if isinstance(left, ast.Call) and left.args:
                yield 1, _with(left, args=[ast.BinOp(left.args[0], op, right), *left.args[1:]])
        case ast.BoolOp(op) | ast.AugAssign(_, op):
            yield from ((0, _with(node, op=other())) for other in _OPERATORS.get(type(op), []))
            if isinstance(node, ast.AugAssign):
                yield 0, ast.Assign([node.target], node.value, lineno=0)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            yield from ((2, ast.AugAssign(target, op(), value)) for op in (ast.Add, ast.Sub))
        case ast.Expr(ast.Call(func, arguments) as call):  # its result, thrown away
            for kept in [getattr(func, "value", None), *arguments[:1]]:
                if isinstance(kept, ast.Name) and kept.id in names:
                    yield 1, ast.Assign([kept], call, lineno=0)
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()):
            yield from ((1, _with(node, elts=other)) for other in _neighbours_swapped(items))
        case ast.Compare(left, [op], [right]):
            if not isinstance(right, ast.Constant):
                yield from ((2, ast.Compare(left, [op], [ast.Constant(c)])) for c in (0, 0.5))
            yield from ((0, _with(node, ops=[other()])) for other in _OPERATORS[type(op)])
        case ast.UnaryOp(_, operand):
            yield 0, operand
        case ast.Constant(bool(value)):
            yield 0, ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            others = dict.fromkeys(
                [value + 1, value - 1, 0, 1, 2, 0.5, -value, value * 10, value / 10]
            )
            yield from ((0, ast.Constant(other)) for other in others if other != value)
        case ast.Slice():
            for field, missing in (("lower", 1), ("upper", -1)):
                bound = getattr(node, field)
                options = [None, *_off_by_one(bound)] if bound else [ast.Constant(missing)]
                yield from ((0, _with(node, **{field: option})) for option in options)
        case ast.Subscript(value, index, ast.Load()):
            yield 1, value
            if isinstance(index, ast.Tuple):
                yield 1, _with(node, slice=_with(index, elts=index.elts[::-1]))
            elif not isinstance(index, ast.Slice | ast.Constant):
                yield from ((1, _with(node, slice=other)) for other in _off_by_one(index))
        case ast.Attribute(value, name, ast.Load()):
            yield from ((1, _with(node, attr=other)) for other in _siblings(name))
            if name == "T":
                yield 1, value
        case ast.Name(name, ast.Load()):
            yield from ((1, ast.Name(other)) for other in _siblings(name))
            if name in names:
                yield from ((2, ast.Name(other)) for other in names if other != name)
                yield from ((3, other) for other in _off_by_one(node))
                yield 3, ast.UnaryOp(ast.USub(), node)
                yield 3, ast.BinOp(ast.Constant(1), ast.Sub(), node)
                yield 3, ast.Attribute(node, "T")
                yield from (
                    (3, ast.BinOp(node, op(), ast.Constant(2)))
                    for op in (ast.Mult, ast.Div, ast.Pow)
                )
                yield from (
                    (_FAR_FETCHED, ast.BinOp(node, ast.Sub(), ast.Name(other))) for other in names
                )
        case ast.IfExp(_, body, orelse):
            yield 1, _with(node, body=orelse, orelse=body)
        case ast.Call():
            yield from _other_calls(node)


def _other_calls(call: ast.Call) -> Iterator[tuple[int, ast.AST]]:
    arguments = call.args
    if isinstance(call.func, ast.Name) and call.func.id == "range":
        for at, bound in enumerate(arguments):
            for other in _off_by_one(bound):
                yield 0, _with(call, args=[*arguments[:at], other, *arguments[at + 1 :]])
        if len(arguments) == 1:
            yield 0, _with(call, args=[ast.Constant(1), *arguments])
    if isinstance(call.func, ast.Attribute):
        yield 1, call.func.value  # the method, dropped
    if arguments and not isinstance(first := arguments[0], ast.Starred):
        yield 1, first  # the call, dropped
        if isinstance(first, ast.BinOp):  # the closing parenthesis, moved
            yield (
                1,
                ast.BinOp(_with(call, args=[first.left, *arguments[1:]]), first.op, first.right),
            )
    yield from ((1, _with(call, args=other)) for other in _neighbours_swapped(arguments))
    if ast.unparse(call.func).endswith(("sum", "mean", "max", "min", "stack", "append")):
        for axis in (0, 1) if not call.keywords else ():
            yield 1, _with(call, keywords=[ast.keyword("axis", ast.Constant(axis))])
    for keyword in call.keywords:
        yield 1, _with(call, keywords=[other for other in call.keywords if other is not keyword])
    yield 3, ast.UnaryOp(ast.USub(), call)


def _text(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if isinstance(node, _NO_PARENTHESES) and text[0] != "-" else f"({text})"


def _siblings(name: str) -> list[str]:
    return [other for family in _SIBLINGS if name in family for other in family if other != name]


class _Editor:
    """Changes the text in place, so that all else stays as it was written."""

    def __init__(self, source: str) -> None:
        self.lines = source.encode().split(b"\n")  # the parser counts columns in bytes

    def edits_of(self, node: Any, names: list[str]) -> Iterator[tuple[int, Edit]]:
        for rank, other in _replacements(node, names):
            yield rank, self._replace(node, _text(other))
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) and node.value:
            for rank, other in _whole_value_changed(node.value, names):
                yield rank, self._replace(node.value, _text(other))
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            yield 2, self._replace(node, "pass")
        for field in ("body", "orelse"):
            if isinstance(block := getattr(node, field, None), list):
                yield from ((1, edit) for edit in self.moves(block))

    def moves(self, block: list[Any]) -> Iterator[Edit]:
        """A statement moved into or out of the loop or branch beside it, or past the next one."""
        for before, node, after in zip([None, *block], block, [*block[1:], None], strict=False):
            if after and not isinstance(after, ast.Return):
                yield self._move(node, after.end_lineno, node.col_offset)
            if isinstance(node, ast.For | ast.While | ast.If):
                first, last = node.body[0], node.body[-1]
                if len(node.body) > 1:
                    yield self._move(first, node.lineno - 1, node.col_offset)
                    yield self._move(last, node.end_lineno or 0, node.col_offset)
                if before:
                    yield self._move(before, first.lineno - 1, first.col_offset)
                if after:
                    yield self._move(after, last.end_lineno or 0, first.col_offset)

    def _replace(self, node: Any, text: str) -> Edit:
        start, end = self.lines[node.lineno - 1], self.lines[node.end_lineno - 1]
        joined = start[: node.col_offset] + text.encode() + end[node.end_col_offset :]
        touched = start[node.col_offset : node.end_col_offset if start is end else None]
        lines = [*self.lines[: node.lineno - 1], joined, *self.lines[node.end_lineno :]]
        return Edit(node.lineno, touched.decode(), b"\n".join(lines).decode())

    def _move(self, node: Any, after_line: int, indent: int) -> Edit:
        own = range(node.lineno - 1, node.end_lineno)
        space = b"\t" if self.lines[own[0]].startswith(b"\t") else b" "
        moved = [space * indent + self.lines[at][node.col_offset :] for at in own]
        kept = [(at, line) for at, line in enumerate(self.lines) if at not in own]
        lines = [line for at, line in kept if at < after_line] + moved
        lines += [line for at, line in kept if at >= after_line]
        return Edit(node.lineno, self.lines[own[0]].strip().decode(), b"\n".join(lines).decode())
