"""What the reader's tests share: a small assignment, and a way to run a Program."""

import sys
from textwrap import dedent
from types import ModuleType

import pytest

from grader.signature import Signature
from grader.submission.program import Work
from grader.submission.reader import prepare, read

COST = ["theta", "x", "y", "lambdaa"]
SYNONYMS = {"theta": ["w"], "x": ["features"], "y": ["labels"], "lambdaa": ["lambda", "reg"]}
BOTH = ["costFunctionReg", "costFunction", "J_reg"]
SIGNATURES = [
    Signature("sigmoid", ["z"]),
    Signature(
        "mapfeature", ["x1", "x2", "degree"], ["mapFeature", "map_feature"], optional=["degree"]
    ),
    Signature("J_reg", COST, ["costFunction", "costReg"], SYNONYMS, [], dict.fromkeys(BOTH, 0)),
    Signature("Gradient", COST, ["gradient", "gradientReg"], SYNONYMS, [], dict.fromkeys(BOTH, 1)),
    Signature("predict", ["theta", "x"], synonyms=SYNONYMS),
]


def program_of(files, signatures=SIGNATURES):
    """`files` is one script's text, or paths with their text or bytes."""
    files = {"hw.py": files} if isinstance(files, str) else files
    encoded = {p: t if isinstance(t, bytes) else dedent(t).encode() for p, t in files.items()}
    return prepare(read(Work("s001", encoded)), signatures)


def compiled(statement):
    text = "\n" * (statement.line - 1) + statement.source
    return compile(text, statement.module, "exec", dont_inherit=True)


def call(program, name, *arguments):
    """Runs a test's own code as the sandbox would, except that no statement may fail."""
    modules = {each.module: ModuleType(each.module) for each in program.statements}
    with pytest.MonkeyPatch.context() as patch:
        for module_name, module in modules.items():
            patch.setitem(sys.modules, module_name, module)
        for statement in program.statements:
            exec(compiled(statement), vars(modules[statement.module]))
        function = program.functions[name]
        return getattr(modules[function.module], function.name)(*arguments)


def text_of(program):
    return "\n".join(statement.source for statement in program.statements)
