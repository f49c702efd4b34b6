"""Open an assignment: from the cache, from a student kit, or by building its key."""

import os
from importlib.util import find_spec
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from grader.assignment import cache
from grader.assignment.key import FORMAT, Assignment, Key
from grader.assignment.loading import read_sources
from grader.errors import GradeError, InputError
from grader.files import DATA

KIT_KEY = "answers.key"
MAX_DATA_BYTES = 50_000_000


class _Cached(Struct):
    key: Key
    # The files that the build read beside the sources, and a hash of their contents.
    read: list[str]
    read_digest: str


class _Versioned(Struct):
    format: int


def open_assignment(folder: Path, data: Path | None = None, seed: int | None = None) -> Assignment:
    folder = folder.resolve()
    assignment = (_open_kit if is_kit(folder) else _open_source)(folder, data, seed)
    if missing := [name for name in assignment.key.requires if not find_spec(name)]:
        raise GradeError(
            f"The assignment {assignment.name} needs the package `{missing[0]}`, which this "
            "machine lacks. Install it beside the grader, then grade again."
        )
    return assignment


def is_kit(folder: Path) -> bool:
    return (folder / KIT_KEY).is_file()


def own_seed(sources: dict[str, str]) -> int:
    """The instructor's seed. It follows from solution.py, so it is as secret as the solution."""
    return int(cache.digest(sources["solution.py"])[:8], 16)


def sample_path(folder: Path, name: str) -> Path:
    """A data set lies in the assignment's folder, or ships with the grader."""
    return (
        DATA / name if (DATA / name).is_file() and not (folder / name).exists() else folder / name
    )


def pack_key(key: Key) -> bytes:
    """The contents of a kit's key file."""
    return cache.seal(msgpack.encode(key))


def _open_source(folder: Path, data: Path | None, seed: int | None) -> Assignment:
    sources = read_sources(folder)
    seed = own_seed(sources) if seed is None else seed
    texts = [text for pair in sources.items() for text in pair]
    data_digest = cache.digest(_read_data(data)) if data else ""
    name = cache.digest(cache.engine_digest(), folder.name, str(seed), data_digest, *texts)
    packed = cache.fetch(name)
    cached = msgpack.decode(packed, type=_Cached) if packed else None
    if not cached or cached.read_digest != _files_digest(folder, cached.read):
        from grader.assignment.building import build_key

        key, read = build_key(folder, sources, data, seed)
        cache.keep(name, built := msgpack.encode(_Cached(key, read, _files_digest(folder, read))))
        cached = msgpack.decode(built, type=_Cached)  # just as every later run will see it
    label = data.name if data else "the shipped sample" if cached.key.data else None
    return Assignment(
        cached.key, str(folder), sources, cache.digest(name, cached.read_digest), label
    )


def _files_digest(folder: Path, names: list[str]) -> str:
    paths = [sample_path(folder, name) for name in names]
    return cache.digest(*(path.read_bytes() if path.is_file() else b"" for path in paths))


def _read_data(path: Path) -> bytes:
    try:
        if os.path.getsize(path) > MAX_DATA_BYTES:
            raise InputError(
                f"{path} is over {MAX_DATA_BYTES // 10**6} MB. Use a smaller data set."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the data file {path}: {error.strerror}.") from error


def _open_kit(folder: Path, data: Path | None, seed: int | None) -> Assignment:
    if data or seed is not None:
        raise InputError("A kit's cases and data are fixed. Leave out --data and --seed.")
    sealed = (folder / KIT_KEY).read_bytes()
    try:
        packed = cache.unseal(sealed) or b""
        if msgpack.decode(packed, type=_Versioned).format > FORMAT:
            raise InputError("A newer grader made this kit. Upgrade the grader to use it.")
        key = msgpack.decode(packed, type=Key)
    except DecodeError:
        raise InputError(f"{folder / KIT_KEY} is damaged. Download the kit again.") from None
    # A student may well keep a solution.py or a hidden.py of their own in the kit's folder.
    sources = read_sources(folder, ["checks.py"])
    digest = cache.digest(cache.engine_digest(), sealed, sources["checks.py"])
    return Assignment(key, str(folder), sources, digest, "the kit's data" if key.data else None)
