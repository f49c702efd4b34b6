"""An author's rules against imports, calls and loops, as read from the source."""

import ast

from grader.submission.program import Place, Program, SourceProblem, StudentFunction

# With these, a rule against an import or a call could be sidestepped unseen.
_INDIRECT = ["__import__", "importlib", "builtins", "__builtins__", "eval", "exec", "sys.modules"]


def first_forbidden(
    forbidden: list[str], function: StudentFunction, program: Program
) -> SourceProblem | None:
    if not forbidden:
        return None
    uses = function.uses | _loops(function, program)
    for banned in [*forbidden, *_INDIRECT]:
        for used, place in uses.items():
            is_method = banned.startswith(".") and used.endswith(banned)
            if is_method or f"{used}.".startswith(f"{banned}."):
                return SourceProblem(f"This exercise is to be solved without `{banned}`.", place)
    return None


def _loops(function: StudentFunction, program: Program) -> dict[str, Place]:
    """Where the function and its helpers use `while`, or `for` in any form."""
    found: dict[str, Place] = {}
    for statement in (program.statements[index] for index in function.definitions):
        for node in ast.walk(ast.parse(statement.source)):
            if isinstance(node, ast.For | ast.comprehension | ast.While):
                word = "while" if isinstance(node, ast.While) else "for"
                line = (node.iter if isinstance(node, ast.comprehension) else node).lineno
                found.setdefault(word, program.place(statement.module, statement.line + line - 1))
    return found
