"""Quicker forms for the commonest values, numbers and arrays of floats."""

import math
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from msgspec import DecodeError, msgpack

from grader.values.base import Classes
from grader.values.limits import MAX_DIMENSIONS
from grader.values.wire import decode

# An array of floats as its shape and its bytes, which are many times quicker to read or compare.
Floats = tuple[tuple[int, ...], bytes]
# A value on its way to a call. Anything but a number or an array of floats travels encoded.
Argument = bytes | Floats | int | float

_FLOAT_DTYPE = "<f8" if sys.byteorder == "little" else ">f8"
_FLOAT_ARRAY_START = msgpack.encode(["array", _FLOAT_DTYPE, 0, 0])[:-2]
_MAX_NUMBER_BYTES = 9
_ArrayTag = Literal["array", "scalar", "matrix"]
_unpack_number = msgpack.Decoder(int | float).decode
_unpack_array = msgpack.Decoder(tuple[_ArrayTag, str, tuple[int, ...], bytes]).decode


def raw_floats(blob: bytes) -> Floats | None:
    """None unless this is numpy's floats, one or many."""
    try:
        _, dtype, shape, data = _unpack_array(blob)
    except (DecodeError, ValueError):
        return None
    if dtype != _FLOAT_DTYPE or len(shape) > MAX_DIMENSIONS or min(shape, default=1) < 1:
        return None
    return (shape, data) if 8 * math.prod(shape) == len(data) else None


def unwrapped(blob: bytes) -> Argument:
    """A number, or a plain array of floats, in its quicker form, and any other value as it is."""
    if len(blob) <= _MAX_NUMBER_BYTES:
        with suppress(DecodeError):
            return _unpack_number(blob)
    return (blob.startswith(_FLOAT_ARRAY_START) and raw_floats(blob)) or blob


def fresh(arguments: Sequence[Any], *, classes: Classes | None = None) -> list[Any]:
    """New values for these arguments."""
    values = []
    for argument in arguments:
        if type(argument) is tuple:
            import numpy as np

            # A copy owns its memory, so that it can be written to and resized.
            values.append(np.ndarray(argument[0], float, argument[1]).copy())
        else:
            values.append(
                decode(argument, classes=classes) if type(argument) is bytes else argument
            )
    return values


def last_float(blob: bytes) -> float:
    """An encoded float, or the last element of an array of floats. NaN for any other value."""
    if len(blob) == _MAX_NUMBER_BYTES and type(number := unwrapped(blob)) is float:
        return number
    raw = raw_floats(blob)
    return struct.unpack("d", raw[1][-8:])[0] if raw else math.nan
