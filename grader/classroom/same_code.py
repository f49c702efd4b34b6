"""Tells when two texts are the same code, and moves a finding from one's lines to the other's."""

import ast
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.result import Verdict
from grader.submission.program import Place
from grader.submission.recovery import tree_or_none


class CannotMove(Exception):
    """The finding says something that may be true only of the work that it was made for."""


def syntax_tree(source: str) -> str | None:
    """The tree without its positions, breadth first. `ast.dump` takes several times as long."""
    if not (tree := tree_or_none(source)):
        return None
    queue: list[Any] = [tree]
    words = []
    for item in queue:
        if isinstance(item, ast.AST):
            words.append(type(item).__name__)
            for field in item._fields:
                queue.append(getattr(item, field, None))
        elif type(item) is list:
            words.append(f"[{len(item)}]")
            queue += item
        else:
            words.append(hex(item) if type(item) is int else ascii(item))
    return " ".join(words)


def node_lines(source: str) -> list[int]:
    """The line of each node, in an order that is the same for equal syntax trees."""
    nodes = ast.walk(tree) if (tree := tree_or_none(source)) else ()
    return [vars(node)["lineno"] for node in nodes if "lineno" in vars(node)]


def moved_row(row: Verdict, old: list[Place], new: list[Place]) -> Verdict:
    """`old` and `new` give the place of each node of one syntax tree, in two students' work."""
    words = wording([row])
    old_files = {place.file for place in old} - {place.file for place in new}
    if any(mentions(words, PurePosixPath(file).stem) for file in old_files):
        raise CannotMove
    # The words may name a line, or quote one with its comment.
    if re.search(r"(?i)(lines?|cells?) \d|#", words):
        raise CannotMove
    if row.line is None:
        return row
    places = {
        own
        for at, own in zip(old, new, strict=True)
        if (at.line, at.cell) == (row.line, row.cell) and row.file in (None, at.file)
    }
    if len(places) != 1:
        raise CannotMove
    (own,) = places
    if row.code and row.code != own.code and _as_json(row.code)[1:-1] in words:
        raise CannotMove
    file = row.file and own.file
    return replace(row, file=file, line=own.line, cell=own.cell, code=row.code and own.code)


def wording(rows: Iterable[Verdict]) -> str:
    """All that these rows say, apart from their places and figures."""
    return _as_json([replace(row, file=None, code=None, figures=[]) for row in rows])


def mentions(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0 and word:
        around = text[max(start - 1, 0) : start] + text[start + len(word) :][:1]
        if not re.search(r"\w", around):
            return True
        start = text.find(word, start + 1)
    return False


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
