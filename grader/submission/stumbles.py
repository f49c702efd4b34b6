"""Syntax errors that are not about the exercise, each with its cure."""

import re

_PYTHON_2 = "This is Python 2; in Python 3 write "
# Python's message, the faulty line, and the cure.
_SYNTAX = [
    ("U\\+201[89CD]", "", "These are curly quotes, from pasting; retype them as ' or \"."),
    ("U\\+(00A0|202F|200.|FEFF)", "", "Pasting left a non-breaking or invisible space; retype it."),
    ("U\\+(2212|201[34])", "", "This is a typeset dash, from pasting; retype it as -."),
    ("", r"(^|: *)print +[^ (=]|^print[\"']", _PYTHON_2 + "print(...), with parentheses."),
    ("", r"^except +[\w.]+ *, *\w+ *:", _PYTHON_2 + "`except Error as name:`."),
    ("", r"^raise +\w+ *,", _PYTHON_2 + "`raise Error(message)`."),
    ("", r"^def .*\blambda *[,)=]", "`lambda` is a word of Python's own; use another name."),
    ("", "<>", _PYTHON_2 + "!= for <>."),
    ("", r"\b\d+L\b", _PYTHON_2 + "whole numbers without the L."),
]


def syntax_cure(message: str, line: str) -> str:
    cures = (c for said, code, c in _SYNTAX if re.search(said, message) and re.search(code, line))
    return next(cures, "")
