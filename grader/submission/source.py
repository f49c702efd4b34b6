"""A file's bytes, or a notebook's cells, as numbered lines."""

import re
from bisect import bisect_right
from importlib.util import decode_source

import msgspec
from msgspec import Struct

from grader.errors import InputError
from grader.submission.collect import MAX_BYTES, MB, suffix
from grader.submission.ipython import PYTHON_CELL_MAGIC, as_typed, restore_magics
from grader.submission.program import Place

_NEWLINE = r"\r\n?|\n"


class Source(Struct):
    """The text of one module. A notebook's cells follow each other in `lines`."""

    file: str
    # Where an import finds it: `file`, except for what a notebook makes with %%writefile.
    path: str
    lines: list[str]
    # The index in `lines` at which each cell starts, and its number. A script is one cell.
    starts: list[int]
    cells: list[int | None]
    # In a live kernel, the lines from which on an error stopped a cell.
    unrun: set[int] = set()
    # Once unfolded, the file's own number for each of `lines`.
    numbers: list[int] = []

    def place(self, line: int) -> Place:
        index = max(0, min(line, len(self.lines)) - 1)
        cell = bisect_right(self.starts, index) - 1
        within = self.numbers[index] if self.numbers else index - self.starts[cell] + 1
        return Place(self.file, within, self.cells[cell], self.lines[index].strip())

    def unfolded(self) -> "Source":
        """A script with its exported magics as they were typed. One line may hold a whole cell."""
        if self.cells[0] or "get_ipython" not in "".join(self.lines):
            return self
        typed = [re.split(_NEWLINE, as_typed(line)) for line in self.lines]
        lines = [line for each in typed for line in each]
        _check(self.file, "\n".join(lines))
        numbers = [number for number, each in enumerate(typed, 1) for _ in each]
        return msgspec.structs.replace(self, lines=lines, numbers=numbers)


class _Cell(Struct):
    cell_type: str
    source: str | list[str] | None = None


class _Kernel(Struct):
    language: str | None = None


class _Metadata(Struct):
    kernelspec: _Kernel | None = None


class _Notebook(Struct):
    cells: list[_Cell]
    metadata: _Metadata | None = None


def where(place: Place) -> str:
    return f"cell {place.cell}, line {place.line}" if place.cell else f"line {place.line}"


def is_code(file: str) -> bool:
    return suffix(file) in (".py", ".ipynb")


def from_file(file: str, data: bytes) -> list[Source]:
    # Browsers save a notebook under whatever name they are given.
    renamed = re.match(rb'\s*\{\s*"(cells|nbformat)"\s*:', data)
    if renamed or (suffix(file) == ".ipynb" and data):
        return from_cells(file, _cells(file, data), {})
    try:
        text = decode_source(data)
    except (SyntaxError, ValueError, LookupError):
        raise _not_text(file) from None
    _check(file, text)
    return [Source(file, file, restore_magics(text).split("\n"), [0], [None])]


def from_cells(file: str, cells: list[str], stops: dict[int, int]) -> list[Source]:
    """The notebook's own module, then any that it writes."""
    _check(file, "".join(cells))
    sources = {file: Source(file, file, [], [], [])}
    for number, text in enumerate(cells, 1):
        path = file
        if text.lstrip().startswith("%%") and not PYTHON_CELL_MAGIC.match(text):
            written = re.match(r"\s*%%(?:writefile|file) +(-a +)?(\S+\.py)\s", text)
            if not written:
                continue
            path = file[: file.rfind("/") + 1] + written[2]
            if not (written[1] and path in sources):
                sources[path] = Source(file, path, [], [], [])
        source = sources[path]
        source.starts.append(len(source.lines))
        source.cells.append(number)
        source.lines += re.split(_NEWLINE, text)
        if number in stops:
            source.unrun.update(range(source.starts[-1] + stops[number], len(source.lines) + 1))
    return [source for source in sources.values() if source.lines]


def _cells(file: str, data: bytes) -> list[str]:
    """Each cell's code; text cells count, as empty ones."""
    try:
        notebook = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=_Notebook)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{file} is a damaged or very old notebook ({error}); save it again from Jupyter."
        ) from None
    kernel = notebook.metadata and notebook.metadata.kernelspec
    if kernel and kernel.language and "python" not in kernel.language.lower():
        raise InputError(f"{file} is a notebook in {kernel.language[:20]!r}; hand in Python code.")
    return ["".join(c.source or "") if c.cell_type == "code" else "" for c in notebook.cells]


def _check(file: str, text: str) -> None:
    if len(text) > MAX_BYTES[".py"]:
        limit = MAX_BYTES[".py"] // MB
        raise InputError(f"{file} holds more than {limit} MB of code; hand it in without data.")
    if not text.strip():
        raise InputError(f"{file} is empty: it holds no code. Save your work and try again.")
    if "\0" in text or not (text.isascii() or text.encode(errors="ignore").decode() == text):
        raise _not_text(file)


def _not_text(file: str) -> InputError:
    return InputError(f"{file} is binary, or text that Python cannot decode; save it as UTF-8.")
