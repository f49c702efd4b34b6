"""What a class run remembers: each result as it finishes, and the files that it wrote."""

import random
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.errors import InputError
from grader.picture import Picture
from grader.result import SCHEMA, Result

STORE = ".grade-store.sqlite"
VERSION = 1

# The exclusive lock lasts as long as the connection, so runs on one folder take turns and a
# killed run leaves no lock behind. It also lets the write-ahead log work on a network disk.
_OPEN = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;"
_PREPARE = f"""
PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS results (student TEXT PRIMARY KEY, key TEXT, result BLOB, picture BLOB);
CREATE TABLE IF NOT EXISTS pages (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS tables (digest TEXT PRIMARY KEY);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Packed(msgspec.Struct):
    """A result ready to store. zlib's checksum is what exposes a damaged row."""

    result: bytes
    picture: bytes
    reusable: bool


def pack(result: Result) -> Packed:
    parts = replace(result, picture=None), result.picture
    document, picture = (zlib.compress(msgspec.json.encode(part), 1) for part in parts)
    return Packed(document, picture, reusable=not result.has_error)


class Store:
    """Every change is committed at once, so a run that is killed loses only work in hand."""

    def __init__(self, folder: Path, tell: Callable[[str], None]) -> None:
        path, waiting = folder / STORE, False
        while True:
            try:
                self._db = _connect(path)
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                if not waiting:
                    tell(f"Waiting for another run that is using {folder}.")
                waiting = True
                time.sleep(random.uniform(0.05, 0.2))
            except sqlite3.DatabaseError:
                tell(f"{path} is damaged, so everyone is graded again.")
                path.replace(path.with_suffix(".damaged"))
                Path(f"{path}-wal").unlink(missing_ok=True)

    def close(self) -> None:
        self._db.close()

    def save(self, student: str, key: str, packed: Packed) -> None:
        row = (student, key if packed.reusable else None, packed.result, packed.picture)
        self._db.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", row)

    def holds(self, student: str, key: str) -> bool:
        if self._one("SELECT key FROM results WHERE student = ?", student) == key:
            with suppress(zlib.error, msgspec.DecodeError):
                return self.result(student).student == student
        return False

    def assignment(self) -> str | None:
        """The assignment that the stored results are for, if there are any."""
        for (student,) in self._db.execute("SELECT student FROM results"):
            with suppress(zlib.error, msgspec.DecodeError):
                return self.result(student).assignment
        return None

    def result(self, student: str) -> Result:
        """The student's latest result, without its picture."""
        packed = self._one("SELECT result FROM results WHERE student = ?", student)
        return msgspec.json.decode(zlib.decompress(packed), type=Result)

    def picture(self, student: str) -> Picture | None:
        packed = self._one("SELECT picture FROM results WHERE student = ?", student)
        with suppress(zlib.error, msgspec.DecodeError):
            return msgspec.json.decode(zlib.decompress(packed), type=Picture)
        return None

    def pages(self) -> dict[str, str]:
        """The feedback pages that we wrote, each with a stamp of its inputs and content."""
        return dict(self._db.execute("SELECT name, stamp FROM pages"))

    def note_page(self, name: str, stamp: str) -> None:
        self._db.execute("REPLACE INTO pages VALUES (?, ?)", (name, stamp))

    def forget_page(self, name: str) -> None:
        self._db.execute("DELETE FROM pages WHERE name = ?", (name,))

    def note_table(self, digest: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO tables VALUES (?)", (digest,))

    def wrote_table(self, digest: str) -> bool:
        return bool(self._one("SELECT 1 FROM tables WHERE digest = ?", digest))

    def _one(self, query: str, value: str) -> Any:
        row = self._db.execute(query, (value,)).fetchone()
        return row[0] if row else None


def read_results(path: Path) -> Iterator[Result]:
    """The documents in a results.jsonl of this or any earlier version."""
    try:
        with path.open("rb") as lines:
            for line in filter(bytes.strip, lines):
                if msgspec.json.decode(line, type=_Versioned).schema > SCHEMA:
                    raise _too_new(path)
                yield msgspec.json.decode(line, type=Result)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Grade the class first.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is damaged ({error}). Grade the class again.") from None


class _Versioned(msgspec.Struct):
    schema: int


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        db.executescript(_OPEN)
        if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise _too_new(path)
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError
        db.executescript(_PREPARE)
    except BaseException:
        db.close()
        raise
    return db


def _too_new(path: Path) -> InputError:
    return InputError(f"A newer version of grade wrote {path}. Upgrade to use it.")
