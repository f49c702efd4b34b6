"""Writes the needed steps out as statements that compile alone, on the student's own lines."""

import ast
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby

from grader.submission.imports import Import
from grader.submission.module import Module, Step
from grader.submission.program import Statement

Edit = tuple[ast.stmt | ast.expr, str]


def emit(modules: list[Module], kept: Collection[Step]) -> dict[Step | Module, Statement]:
    """The statement for each kept top-level step, an imported module's before its importer's."""
    statements: dict[Step | Module, Statement] = {}
    steps = {m: [step for step in m.steps if step in kept and not step.error] for m in modules}
    # An import inside a function may run later, so in a circle of imports it gives way.
    anywhere = {m: [i.target for step in steps[m] for i in step.names.imports] for m in modules}
    at_the_top = {m: [step.target for step in steps[m]] for m in modules}
    for module in _imported_first(_imported_first(modules, anywhere), at_the_top):
        tops = sorted((s for s in steps.get(module, ()) if not s.parent), key=lambda s: s.turn)
        statements.update((step, _statement(step, kept)) for step in tops)
        if not tops:  # it must exist all the same, to be imported or to take a stand-in
            statements[module] = Statement(module.name, 1, "pass")
    return statements


def _imported_first(
    modules: list[Module], imports: dict[Module, list[Module | None]]
) -> list[Module]:
    ordered, seen = [], set()

    def add(module: Module | None) -> None:
        if module and module not in seen:
            seen.add(module)
            for imported in imports.get(module, ()):
                add(imported)
            ordered.append(module)

    for module in modules:
        add(module)
    return ordered


def _statement(step: Step, kept: Collection[Step]) -> Statement:
    module, node = step.module, step.node
    if part := _part(step):
        return Statement(module.name, node.lineno, part)
    line = _start(module, node)[0]
    lines = [text.encode() for text in module.code[line - 1 : node.end_lineno]]
    offsets = [0, *accumulate(len(text) + 1 for text in lines)]
    text = b"\n".join(lines)

    def span(part: ast.stmt | ast.expr) -> tuple[int, int]:
        first, column = _start(module, part)
        last = offsets[(part.end_lineno or line) - line] + (part.end_col_offset or 0)
        return offsets[first - line] + column, last

    at, end = span(node)
    # A block under the main guard keeps its indent, and so its strings' contents.
    compound = hasattr(node, "body") or isinstance(node, ast.Match)
    indented = compound and bool(text[:at].rpartition(b"\f")[2])
    pieces = [b"if True:\n" + text[:at]] if indented else []
    for (start, stop), new in sorted((span(part), new) for part, new in _edits(step, kept)):
        # What follows on the last line must stay joined to what came before the first.
        joined = text[stop : stop + 200].lstrip(b" \t")[:1] not in (b"", b"\n", b"#")
        padding = (b"\\\n" if joined else b"\n") * text.count(b"\n", start, stop)
        pieces += text[at:start], new.encode(), padding
        at = stop
    pieces.append(text[at:end])
    return Statement(module.name, line - indented, b"".join(pieces).decode())


def _edits(step: Step, kept: Collection[Step]) -> Iterator[Edit]:
    for annotation in step.names.annotations:  # as text, a type never fails a function
        yield annotation, repr(ast.unparse(annotation))
    # The file is read as if it were run as a script.
    if isinstance(step.node, ast.If) and "__name__" in step.names.now.reads:
        names = (each for each in ast.walk(step.node.test) if isinstance(each, ast.Name))
        yield from ((name, "'__main__'") for name in names if name.id == "__name__")
    for node, group in groupby(step.names.imports, key=lambda each: each.node):
        imports = list(group)
        if any(each.target for each in imports):
            yield node, "; ".join(map(_import, imports))
    for _, children in groupby(step.children, key=lambda child: _start(child.module, child.node)):
        siblings = list(children)
        inner = siblings[0].node
        needed = [child for child in siblings if child in kept and child.parent and not child.error]
        if type(inner) is ast.If and step.module.code[inner.lineno - 1].lstrip()[:4] == "elif":
            yield from _edits(siblings[0], kept) if needed else [(inner, "else: pass")]
        elif not needed:
            yield inner, "pass"
        elif _part(needed[0]):
            yield inner, "; ".join(map(_part, needed))
        else:
            yield from _edits(needed[0], kept)


def _part(step: Step) -> str:
    """The text of a step that may be only a part of what was written; for others, ""."""
    if step.imported:
        return _import(step.imported)
    return ast.unparse(step.node) if step.is_part else ""


def _import(imported: Import) -> str:
    """One name's import. The student's modules go by safe names, so none shadows a package."""
    alias, module = imported.alias, imported.target
    if not (module and imported.whole):
        plain = f"import {alias.name} as {alias.asname}" if alias.asname else f"import {alias.name}"
        source = module.name if module else imported.source
        return plain if isinstance(imported.node, ast.Import) else f"from {source} {plain}"
    if not imported.is_nested:
        return f"import {module.name} as {imported.bound}"
    *packages, _ = accumulate(alias.name.split("."), "{}.{}".format)
    made = "__import__('sys').modules.setdefault('_package.{0}', type('package', (), {{}}))"
    parents = (f"{package} = {made.format(package)}; " for package in packages)
    return f"{''.join(parents)}{alias.name} = __import__({module.name!r})"


def _start(module: Module, node: ast.stmt | ast.expr) -> tuple[int, int]:
    """The line and column at which a node's text starts, decorators included."""
    decorators = getattr(node, "decorator_list", None)
    if not decorators:
        return node.lineno, node.col_offset
    line = decorators[0].lineno
    while line > 1 and not module.code[line - 1].lstrip().startswith("@"):
        line -= 1
    return line, module.code[line - 1].find("@")
