"""Takes doctests out of their file, so that a kit can hold them without the solution."""

import ast
import doctest
from collections.abc import Iterator

from grader.remote.testing.suite import CellTest, SuiteQuestion

_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def doctests_of(source: str, module: str, is_in_package: bool) -> list[SuiteQuestion]:
    """One question for each docstring with examples, as `doctest` would find them."""
    found = {
        (f"{module}.{name}" if name and is_in_package else name or module): _examples(
            ast.get_docstring(node, clean=False) or "", name or module
        )
        for name, node in _documented(ast.parse(source), "")
    }
    return [_question(name, text, module) for name, text in found.items() if text]


def doctests_in_text(text: str, name: str, module: str) -> list[SuiteQuestion]:
    examples = _examples(text, name)
    return [_question(name, examples, module)] if examples else []


def _question(name: str, examples: str, module: str) -> SuiteQuestion:
    return SuiteQuestion(name, [CellTest("doctest", examples)], module=module)


def _documented(node: _Documented, name: str) -> Iterator[tuple[str, _Documented]]:
    yield name, node
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            if isinstance(child, _Documented) and not isinstance(child, ast.Module):
                yield from _documented(child, f"{name}.{child.name}".lstrip("."))


def _examples(text: str, name: str) -> str:
    """Without the prose between them. Raises ValueError for one that is badly formed."""
    examples = doctest.DocTestParser().get_examples(text, name)
    if all(example.options.get(doctest.SKIP) for example in examples):
        return ""
    return "".join(
        ">>> " + "... ".join(example.source.splitlines(keepends=True)) + example.want + "\n"
        for example in examples
    )
