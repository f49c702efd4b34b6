"""Fuzzes what the judge does with a child's bytes: each input gives a result or a clear error.

python tests/fuzz/replies.py -max_total_time=150 -timeout=5 [CORPUS_FOLDER]
"""

import io
import sys
import warnings
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction

import atheris
import numpy as np
import pandas as pd
from msgspec import msgpack

with atheris.instrument_imports(include=["grader"]):
    from grader.assignment.key import Rules
    from grader.judge.compare import agree, mismatch, view
    from grader.judge.source_text import answer_text
    from grader.remote import protocol
    from grader.sandbox import channel
    from grader.values import BadValue, decode, encode

SCALARS = [None, True, 3, 2**70, 0.5, 1j, "a", b"a", Decimal("1.5"), Fraction(1, 3), date.min]
CONTAINERS = [[0.5, 1.5], ["a", None], (1, [2]), {1}, {"a": 0.5}, {(1, 2): 3}]
ARRAYS = [np.float64(1), np.eye(2), np.arange(2), np.array(["a"]), np.array(["2020"], "M8[D]")]
TABLES = [pd.Series([0.5, 1.5]), pd.DataFrame({"a": [1], "b": ["x"]}, index=["r"])]
WANTED = [encode(value) for value in SCALARS + CONTAINERS + ARRAYS + TABLES]

TAGS = "list tuple set frozenset dict objects int complex fraction missing opaque table datetime"
TAGS = [*TAGS.split(), "date", "decimal"]
DTYPES = "<f8 >f8 <f2 <f16 <c16 |b1 <i8 <u8 |S2 <U1 <M8[D] <M8[ns] <M8 <m8[Y] <m8 |O".split()  # noqa: SIM905
LEAVES = [None, True, False, 0, 1, -1, 2**63, 1e308, float("nan"), "", "float64", "category"]
LEAVES += ["sNaN", "1e999999999", "f" * 5000, "2020-01-01"]


def tree(source, depth=0):
    """A nearly valid value, which random bytes would seldom reach."""
    pick, number = source.PickValueInList, source.ConsumeIntInRange
    kind = number(0, 5 if depth < 4 else 2)
    if kind == 0:
        return pick(LEAVES)
    if kind == 1:
        return msgpack.decode(pick(WANTED))
    if kind == 2:
        dtype, shape = pick(DTYPES), [number(0, 2) for _ in range(number(0, 3))]
        size = np.dtype(dtype).itemsize * int(np.prod(shape))
        content = source.ConsumeBytes(size).ljust(size, b"\0")
        return [pick(["array", "scalar", "matrix"]), dtype, shape, content]
    if kind == 3:
        return [pick(TAGS), *(tree(source, depth + 1) for _ in range(number(0, 3)))]
    node = parent = msgpack.decode(pick(WANTED[len(SCALARS) :]))
    while isinstance(child := parent[at := number(0, len(parent) - 1)], list) and child:
        if source.ConsumeBool():
            break
        parent = child
    parent[at] = tree(source, depth + 1)
    return node


def judge(blob):
    with suppress(BadValue):
        decode(blob)
    value = view(blob)
    answer_text(value).encode()
    for rules in (Rules(1), Rules(1, strict=True)):
        verdicts = agree([blob] * len(WANTED), WANTED, rules)
        for wanted, agrees in zip(WANTED, verdicts, strict=True):
            assert agrees == (mismatch(value, view(wanted), rules) is None)


def check(data):
    source = atheris.FuzzedDataProvider(data)
    way = source.ConsumeIntInRange(0, 3)
    if way > 1:
        return judge(msgpack.encode(tree(source)))
    stream = io.BytesIO()
    channel.send(stream, protocol.Answers([protocol.Answer(source.PickValueInList(WANTED))]))
    start = source.ConsumeIntInRange(0, stream.tell())
    stream.seek(start)
    stream.write(source.ConsumeBytes(len(data)))
    stream.seek(0)
    try:
        reply = channel.receive(stream, protocol.run_replies, channel.MAX_REPLY)
    except (EOFError, ValueError):
        return None
    for answer in getattr(reply, "answers", []):
        judge(answer.value)
    return None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
