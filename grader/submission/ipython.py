"""What IPython and Colab add to Python, rewritten line for line."""

import ast
import re
from contextlib import suppress
from textwrap import dedent

PYTHON_CELL_MAGIC = re.compile(r"\s*%%(time|capture|prun)\b")
_MAGIC = (
    r"(\s*)(?:[\w, ]+= *(?=[!%]))?"
    r"(!(?!=).*|%%?[a-zA-Z].*|\?\??[\w.*]+\s*|[\w.*]+\?\??\s*|(?:pip3?|conda) install .*)"
)
_EXPORTED = r"([\w\s,=]*)get_ipython\(\)\.(?:run_line_|run_cell_)?magic(\(.*)"


def as_python(line: str) -> str:
    """A statement's first line, with a magic, shell command or `name?` turned into Python."""
    magic = re.fullmatch(_MAGIC, line)
    if not magic:
        return line
    indent, (command, _, rest) = magic[1], magic[2].partition(" ")
    if command == "%time" and rest.strip():
        return line[: magic.start(2)] + rest.strip()
    if command == "%pylab":
        return indent + "import numpy, numpy as np; from numpy import *"
    if command == "%run" and (script := re.search(r"\b([a-zA-Z]\w*)\.(py|ipynb)\b", rest)):
        return f"{indent}from {script[1]} import *"
    return indent + "pass"


def as_typed(line: str) -> str:
    """Jupyter's export turns a magic into a call, with a cell's code as its last argument."""
    if call := re.fullmatch(_EXPORTED, line):
        with suppress(SyntaxError, ValueError, TypeError, MemoryError):
            match ast.literal_eval(call[2]):
                case str(name), str(), str(code) if PYTHON_CELL_MAGIC.match(f"%%{name}"):
                    return dedent(code)
                case str(name), str(rest):
                    return f"{call[1]}%{name} {rest}"
                case str(command):  # before IPython 6
                    return f"{call[1]}%{command}"
    return line


def restore_magics(text: str) -> str:
    """Colab's export comments out whole %%time cells, and lines that a block needs."""
    marker = "Commented out IPython magic"
    if marker not in text:
        return text
    lines, in_cell = text.split("\n"), False
    for index, line in enumerate(lines):
        commented = line.startswith("# ") or line == "#"
        opens = marker in lines[index - 1] and PYTHON_CELL_MAGIC.match(line[2:])
        in_cell = commented and (in_cell or bool(opens))
        if in_cell or re.match(r"#  +%( ?\(|[a-z])|# %(pylab|run) ", line):
            lines[index] = line[2:]
    return "\n".join(lines)
