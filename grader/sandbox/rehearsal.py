"""Python and numpy fill caches on first use. A server that has done so spares each of its children
the work, and the copy of every page that it touches."""

import io
import sys
from contextlib import suppress

import numpy as np

from grader.sandbox.protocol import Call, Load, Run, Target, send
from grader.sandbox.runner import Runner
from grader.values import encode, unwrapped

_MODULE = "rehearsal"
_ROUNDS = 10  # the interpreter specialises code that has run about this often
_PROGRAM = """
import numpy as np

def tour(x, v, k):
    parts = [np.exp(-v), np.log(1 + v**2), v / k - 1.0 * v, np.power(v, k), np.where(v >= 1, 1, 0)]
    table = np.c_[np.column_stack(parts), np.r_[0, v[1:]], np.ones(len(v)), (v > 0).astype(int)]
    table[1:] += np.sum(x.T @ v) + x.dot(v).mean() * np.dot(v, np.asarray(v)) - v.size / x.shape[0]
    return table
"""


def rehearse() -> None:
    """Serve a made-up judge with a program that belongs to no assignment."""
    call = Call("", [unwrapped(encode(value)) for value in (np.eye(3), np.ones(3), 2)])
    requests = io.BytesIO()
    for _ in range(_ROUNDS):
        send(requests, Load([(_MODULE, 1, _PROGRAM)]))
        send(requests, Run({"": Target(_MODULE, "tour", [], [0, 1, 2])}, [call]))
    requests.seek(0)
    with suppress(EOFError):
        Runner(requests, io.BytesIO()).serve([])
    del sys.modules[_MODULE]
