"""Values as bytes: how inputs and answers cross between processes and lie in a key.

The format is MessagePack. None, booleans, 64-bit integers, floats, text and bytes stand for
themselves; anything else is a list that starts with a tag. Decoding only ever builds plain data,
so bytes from a student's process can be wrong but cannot act.
"""

import datetime
import math
import struct
import sys
from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

import numpy as np
from msgspec import DecodeError, Struct, msgpack

MAX_BYTES = 8_000_000
MAX_ITEMS = 200_000
MAX_DEPTH = 60
_MAX_FRACTION_BITS = 20_000  # reducing a fraction takes time by the square of its length

_ARRAY_KINDS = "biufcSUMm"
_AS_TEXT: dict[str, tuple[type, Any]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "decimal": (Decimal, Decimal),
}
_UNREADABLE = (DecodeError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)
_FLOAT = np.dtype(float)
_FLOAT_NAME = _FLOAT.str
_PLAIN_TAGS: dict[type, str] = {np.ndarray: "array", np.float64: "scalar"}
_PLAIN_DTYPES = {np.dtype(kind): np.dtype(kind).str for kind in (float, int, bool)}
_FLOAT_ARRAY_START = msgpack.encode(["array", _FLOAT_NAME, 0, 0])[:-2]
_pack, _unpack = msgpack.Encoder().encode, msgpack.Decoder().decode
# An array of floats as its shape and its bytes, which are many times quicker to read or compare.
Floats = tuple[tuple[int, ...], bytes]
# A value on its way to a call. Anything but a number or an array of floats travels encoded.
Argument = bytes | Floats | int | float
_ArrayTag = Literal["array", "scalar", "matrix"]
_unpack_number, _MAX_NUMBER_BYTES = msgpack.Decoder(int | float).decode, 9
_unpack_array = msgpack.Decoder(tuple[_ArrayTag, str, tuple[int, ...], bytes]).decode


class BadValue(Exception):
    """A value that cannot travel, or bytes that are no value."""


class Opaque(Struct, frozen=True):
    """Stands for an object that is not data. It matches nothing."""

    type_name: str


class Table(Struct):
    """A Series or DataFrame, for a judge that would rather not import pandas."""

    is_series: bool
    labels: list[Any]
    index: list[Any]
    columns: list[Any]
    dtypes: list[str]
    index_names: list[Any]

    @property
    def counts_rows(self) -> bool:
        """Whether the index is merely 0, 1, 2, ..."""
        return all(type(label) is int and label == at for at, label in enumerate(self.index))

    def to_pandas(self) -> Any:
        import pandas as pd

        index = pd.Index(self.index).set_names(self.index_names) if self.index else None
        series = [
            pd.Series(column, index, dtype, label)
            for column, dtype, label in zip(self.columns, self.dtypes, self.labels, strict=True)
        ]
        if self.is_series:
            return series[0]
        return pd.DataFrame(dict(enumerate(series)), index).set_axis(self.labels, axis=1)


def encode(value: Any) -> bytes:
    tag = _PLAIN_TAGS.get(type(value))  # the commonest values by far take a short cut
    if tag and (dtype := _PLAIN_DTYPES.get(value.dtype)) and value.nbytes <= MAX_BYTES:
        return _pack((tag, dtype, value.shape, value.tobytes()))
    try:
        return _pack(_flatten(value, [MAX_ITEMS], 0))
    except UnicodeEncodeError:
        raise BadValue("holds text that is not valid Unicode") from None


def decode(blob: bytes, *, tables: bool = False) -> Any:
    """With `tables`, Series and DataFrames stay as `Table`."""
    try:
        if floats := _float_array(blob):
            return fresh([floats])[0]
        return _build(_unpack(blob), tables, 0)
    except _UNREADABLE as error:
        raise BadValue("is not a readable value") from error


def raw_floats(blob: bytes) -> Floats | None:
    """None unless this is numpy's floats, one or many."""
    try:
        _, dtype, shape, data = _unpack_array(blob)
    except _UNREADABLE:
        return None
    return (shape, data) if dtype == _FLOAT_NAME and 0 < 8 * math.prod(shape) == len(data) else None


def unwrapped(blob: bytes) -> Argument:
    """A number, or a plain array of floats, in its quicker form, and any other value as it is."""
    if len(blob) <= _MAX_NUMBER_BYTES:
        with suppress(DecodeError):
            return _unpack_number(blob)
    return _float_array(blob) or blob


def _float_array(blob: bytes) -> Floats | None:
    return raw_floats(blob) if blob.startswith(_FLOAT_ARRAY_START) else None


def fresh(arguments: Sequence[Any]) -> list[Any]:
    """New values for these arguments. An array owns its memory, so that it can be resized."""
    return [
        np.ndarray(each[0], _FLOAT, each[1]).copy()
        if type(each) is tuple
        else (decode(each) if type(each) is bytes else each)
        for each in arguments
    ]


def to_list(array: Any) -> Any:
    """Like `tolist`, which would turn a time in nanoseconds into an int."""
    is_fine = array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] == "ns"
    return (array.astype(f"{array.dtype.kind}8[us]") if is_fine else array).tolist()


def last_float(blob: bytes) -> float:
    """The last element of an encoded array of floats, or NaN for any other value."""
    raw = raw_floats(blob)
    return struct.unpack("d", raw[1][-8:])[0] if raw else math.nan


def _flatten(value: Any, room: list[int], depth: int) -> Any:
    # numpy's empty text has no size, and travels as Python's.
    is_numpy = isinstance(value, np.ndarray | np.generic) and value.dtype.itemsize
    if is_numpy and value.dtype.kind in _ARRAY_KINDS:
        if value.nbytes > MAX_BYTES:
            raise BadValue("is too large")
        tag = "array"
        if type(value) is not np.ndarray:
            tag = "matrix" if isinstance(value, np.matrix) else tag
            tag = "scalar" if isinstance(value, np.generic) else tag
        return [tag, value.dtype.str, value.shape, value.tobytes()]
    if value is None or isinstance(value, bool):
        return value
    # A subclass could lie in any method, so take the value that the built-in type holds.
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, int):
        return int.__int__(value) if value.bit_length() < 64 else ["int", hex(value)]
    if isinstance(value, str | bytes | bytearray):
        if len(value) > MAX_BYTES:
            raise BadValue("is too large")
        return str.__str__(value) if isinstance(value, str) else bytes(value)
    if depth > MAX_DEPTH:
        raise BadValue("contains itself, or is nested too deeply")
    tag, parts = _take_apart(value)
    items = list(islice(parts, room[0] + 1))
    room[0] -= len(items)
    if room[0] < 0:
        raise BadValue("is too large")
    flat = [_flatten(item, room, depth + 1) for item in items]
    # Equal sets must give equal bytes, whatever this process's hash seed.
    return [tag, *(sorted(flat, key=_pack) if tag.endswith("set") else flat)]


def _take_apart(value: Any) -> tuple[str, Any]:
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            return kind.__name__, value
    if isinstance(value, Mapping):
        return "dict", (part for pair in value.items() for part in pair)
    if isinstance(value, np.ndarray):
        return "objects", [value.shape, value.ravel().tolist()]
    if isinstance(value, Iterator | MappingView | range | deque):
        return "list", value
    if isinstance(value, complex):
        return "complex", [value.real, value.imag]
    if isinstance(value, Fraction):
        return "fraction", [value.numerator, value.denominator]
    if pd := sys.modules.get("pandas"):
        if value is pd.NA or value is pd.NaT:
            return "missing", []
        if isinstance(value, pd.Series | pd.DataFrame):
            return "table", _table_parts(value)
        if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
            return "list", value
    for tag, (written, _) in _AS_TEXT.items():
        if isinstance(value, written):
            return tag, [str(value)]
    return "opaque", [type(value).__name__]


def _table_parts(table: Any) -> list[Any]:
    pairs = [(table.name, table)] if table.ndim == 1 else list(table.items())
    return [
        table.ndim == 1,
        [label for label, _ in pairs],
        table.index.tolist(),
        [
            column.to_numpy() if isinstance(column.dtype, np.dtype) else column.tolist()
            for _, column in pairs
        ],
        [str(column.dtype) for _, column in pairs],
        list(table.index.names),
    ]


@lru_cache(maxsize=64)
def _dtype(text: str) -> np.dtype[Any]:
    if text[1] not in _ARRAY_KINDS or text[0] not in "<>|" or "," in text:
        raise ValueError(text)
    return np.dtype(text)


def _build(node: Any, tables: bool, depth: int) -> Any:
    if type(node) is not list:
        if node is None or isinstance(node, int | float | str | bytes):
            return node
        raise TypeError(node)
    tag = node[0]
    if tag in ("array", "scalar", "matrix"):
        _, dtype, shape, data = node
        array = np.frombuffer(data, _dtype(dtype)).reshape(shape).copy()
        if not data and math.prod(filter(None, shape)) > MAX_ITEMS:
            raise ValueError(shape)  # empty, yet a billion rows to whoever loops over it
        if dtype[1] == "U" and np.frombuffer(data, f"{dtype[0]}u4").max(initial=0) > sys.maxunicode:
            raise ValueError(dtype)  # numpy would take it, and Python then fail to make the text
        return array if tag == "array" else array[()] if tag == "scalar" else array.view(np.matrix)
    if depth > MAX_DEPTH or len(node) > MAX_ITEMS + 1:
        raise ValueError(tag)
    parts = [_build(part, tables, depth + 1) for part in node[1:]]
    if tag == "table":
        table = _checked(Table(*parts))
        return table if tables else table.to_pandas()
    return _AS_TEXT[tag][1](*parts) if tag in _AS_TEXT else _BUILDERS[tag](parts)


def _checked(table: Table) -> Table:
    lists = (table.labels, table.index, table.columns, table.dtypes, table.index_names)
    if (
        any(type(part) is not list for part in lists)
        or type(table.is_series) is not bool
        or len(table.labels) != len(table.columns)
        or (table.is_series and len(table.columns) != 1)
        or any(type(part) is not list and getattr(part, "ndim", 0) != 1 for part in table.columns)
        or any(len(column) != len(table.index) for column in table.columns)
    ):
        raise ValueError("ragged table")
    return table


def _objects(parts: list[Any]) -> Any:
    shape, items = parts
    array = np.fromiter(items, object).reshape(shape)
    if math.prod(filter(None, array.shape)) > MAX_ITEMS:
        raise ValueError(shape)
    return array


def _fraction(parts: list[Any]) -> Fraction:
    whole = [int(part) for part in parts if isinstance(part, int | np.integer)]
    if len(whole) != 2 or min(part.bit_length() for part in whole) > _MAX_FRACTION_BITS:
        raise ValueError("not a fraction")
    return Fraction(*whole)


_BUILDERS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": lambda parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "objects": _objects,
    "int": lambda parts: int(parts[0], 16),
    "complex": lambda parts: complex(*parts),
    "fraction": _fraction,
    "missing": lambda parts: None,
    "opaque": lambda parts: Opaque(str(parts[0])),
}
