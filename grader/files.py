"""Where the shipped files lie, and how output files are written."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel holds reference/ and data/ inside the package; a checkout holds them beside it.
_SHIPPED = PACKAGE if (PACKAGE / "reference").is_dir() else PACKAGE.parent
REFERENCE = _SHIPPED / "reference"
DATA = _SHIPPED / "data"


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace a file in one step, so that no reader and no crash ever meets half of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
