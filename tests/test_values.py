"""Values cross between processes unchanged, and any bytes give a value or a clear error."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.values import BadValue, Opaque, decode, encode

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
atoms = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()),
    *(st.fractions(), st.decimals(allow_nan=False), st.dates(), st.datetimes()),
)
values = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.sets(atoms) | st.dictionaries(atoms, inner)
    ),
    max_leaves=8,
)


@seeded
@given(values)
def test_plain_values_come_back_equal_and_of_their_type(value):
    back = decode(encode(value))
    assert back == value
    assert type(back) is type(value)


@seeded
@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_whole_and_writable(array):
    back = decode(encode(array.T))
    assert (back.dtype, back.shape, back.tobytes()) == (
        array.dtype,
        array.T.shape,
        array.T.tobytes(),
    )
    assert back.flags.writeable


def test_tables_come_back_whole():
    table = pd.DataFrame(
        {"n": [1, 2], "x": [0.5, np.nan], "word": ["a", None], "day": pd.to_datetime([0, 1])},
        index=pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["k", "i"]),
    )
    pd.testing.assert_frame_equal(decode(encode(table)), table)
    pd.testing.assert_series_equal(decode(encode(table.x)), table.x)


def test_an_object_travels_as_a_name_that_matches_nothing():
    class Agreeable:
        def __eq__(self, other):
            return True

    assert decode(encode([Agreeable()])) == [Opaque("Agreeable")]


def test_endless_values_are_refused():
    loop = []
    loop.append(loop)
    for value in (loop, iter(int, 1), np.broadcast_to(1.0, (10**6, 10**6))):
        with pytest.raises(BadValue):
            encode(value)


@seeded
@given(values, st.data())
def test_damaged_bytes_give_plain_data_or_an_error(value, data):
    blob = bytearray(encode([value, np.ones((2, 2))]))
    blob[data.draw(st.integers(0, len(blob) - 1))] = data.draw(st.integers(0, 255))
    with suppress(BadValue):
        assert isinstance(encode(decode(bytes(blob), tables=True)), bytes)
