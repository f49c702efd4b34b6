"""Turns a student's files into the statements to run. Nothing is executed here."""

import ast
from importlib.util import decode_source

from grader.errors import InputError
from grader.signature import Signature
from grader.submission.program import Function, Place, Program, Statement, Work

MODULE = "_student_0"


class Submission:
    def __init__(self, student: str, file: str, text: str) -> None:
        self.student, self.file, self.lines = student, file, text.split("\n")
        try:
            self.body = ast.parse(text).body
        except SyntaxError as error:
            raise InputError(f"{file} does not parse: {error}.") from None

    def names(self) -> set[str]:
        return {node.name for node in self.body if isinstance(node, ast.FunctionDef)}


def read(work: Work) -> Submission:
    file = min(work.files)
    return Submission(work.student, file, decode_source(work.files[file]))


def prepare(submission: Submission, signatures: list[Signature]) -> Program:
    lines = submission.lines

    def place(module: str, line: int) -> Place:
        line = max(1, min(line, len(lines)))
        return Place(submission.file, line, None, lines[line - 1].strip())

    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign)
    nodes = [node for node in submission.body if isinstance(node, kinds)]
    statements, found = [], {}
    for index, node in enumerate(nodes):
        line = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
        statements.append(Statement(MODULE, line, "\n".join(lines[line - 1 : node.end_lineno])))
        found[getattr(node, "name", "")] = index
    functions, blank = {}, {}
    for wanted in signatures:
        if (at := found.get(wanted.name)) is None:
            blank[wanted.name] = f"{wanted.name} is not defined."
            continue
        used = {n.id for n in ast.walk(nodes[at]) if isinstance(n, ast.Name)}
        functions[wanted.name] = Function(
            MODULE,
            wanted.name,
            place(MODULE, nodes[at].lineno),
            orders=[wanted.parameters],
            needs=[at],
            definitions=[at],
            calls={s.name: s.name for s in signatures if s.name in used - {wanted.name}},
        )
    return Program(statements, functions, blank, place, [submission.file], {}, ["numpy"], [])
