"""Runs one doctest with the standard library's runner."""

import doctest
import re
from typing import Any

from grader.remote.testing.context import Context, shortened
from grader.remote.testing.suite import TestResult

# numpy 2 prints np.float64(0.5) and np.True_, where numpy 1 printed 0.5 and True.
_NUMPY_SCALAR = re.compile(r"np\.(?:(?:u?int\d+|float\d+|str_)\(([^()]*)\)|(True|False)_)")
# They would be this grader's own.
_FRAMES = re.compile(r"(Traceback \(most recent call last\):\n)(?: .*\n)*")


def run_doctest(context: Context, text: str, names: dict[str, Any]) -> TestResult:
    test = doctest.DocTestParser().get_doctest(text, {}, "test", None, None)
    test.globs = names  # the constructor would copy them into a plain dict
    # ELLIPSIS is pytest's default.
    runner = doctest.DebugRunner(_Checker(), verbose=False, optionflags=doctest.ELLIPSIS)
    try:
        runner.run(test, clear_globs=False)
    except doctest.DocTestFailure as failure:
        return TestResult(
            "failed",
            statement=shortened(failure.example.source),
            expected=shortened(failure.example.want),
            got=shortened(_FRAMES.sub(r"\1", failure.got)),
            place=context.connection.last_place,
        )
    except doctest.UnexpectedException as unexpected:
        result = context.failure(unexpected.exc_info[1], lambda _: False)
        result.statement = shortened(unexpected.example.source)
        return result
    return TestResult("passed")


class _Checker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        want, got = (_NUMPY_SCALAR.sub(r"\1\2", text) for text in (want, got))
        return super().check_output(want, got, optionflags)
