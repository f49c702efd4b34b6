"""The one place where Hypothesis runs: to draw an assignment's cases, and to shrink a failure."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, errors, strategies
from hypothesis.configuration import set_hypothesis_home_dir

from grader.assignment.cache import cache_folder
from grader.assignment.draft import Given, call_by_name
from grader.assignment.recipes import DrawState, Recipe
from grader.errors import GradeError

Inputs = dict[str, Any]
# How many draws each wanted case may take, as repeats and refused inputs are left out.
_DRAWS_PER_CASE = 20


class Enough(BaseException):
    """Ends a search. Hypothesis lets it through, where it takes an Exception for a finding."""


def draw(given: Given, seed: int, keep: Callable[[Inputs], bool] = lambda _: True) -> list[Inputs]:
    """`given.count` inputs that `keep` accepts, or as many as can be found."""
    kept = []

    def offer(inputs: Inputs) -> None:
        hypothesis.assume(keep(inputs))
        kept.append(inputs)

    _search(given, offer, seed, _DRAWS_PER_CASE * given.count, [Phase.generate])
    return kept


def shrink(given: Given, fails: Callable[[Inputs], bool], tries: int) -> None:
    """Offer ever simpler inputs to `fails`, a fixed number of times so that results repeat."""

    class Fails(Exception):
        pass

    def offer(inputs: Inputs) -> None:
        if fails(inputs):
            raise Fails

    with suppress(Fails):
        _search(given, offer, 0, tries, [Phase.generate, Phase.shrink])


def _search(
    given: Given, offer: Callable[[Inputs], None], seed: int, tries: int, phases: list[Phase]
) -> None:
    tried = count(1)
    faults: list[GradeError] = []

    def offer_until_a_fault(inputs: Inputs) -> None:
        """Hypothesis would try the input again, and take a one-off fault for a flaky test."""
        try:
            offer(inputs)
        except GradeError as fault:
            faults.append(fault)
            raise Enough from None

    @strategies.composite
    def cases(draw: strategies.DrawFn) -> Inputs:
        if next(tried) > tries:
            raise Enough
        drawing = DrawState(draw, given.size_range)
        inputs = drawing.inputs
        for name, source in given.sources.items():
            inputs[name] = drawing.value(source)
        hypothesis.assume(all(call_by_name(test, inputs) for test in given.conditions))
        return inputs

    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=given.count,
        phases=phases,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    run = hypothesis.seed(seed)(settings(hypothesis.given(cases())(offer_until_a_fault)))
    # Stopping at an input that Hypothesis has seen before looks flaky to it.
    with _reproducible(given), suppress(Enough, errors.Unsatisfiable, errors.Flaky):
        run()
    if faults:
        raise faults[0]


@contextmanager
def _reproducible(given: Given) -> Iterator[None]:
    with ExitStack() as undo, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            _patch_hypothesis(given, undo)
        except (ImportError, AttributeError) as error:
            raise GradeError(
                f"The grader does not work with Hypothesis {hypothesis.__version__} ({error}). "
                "That is its fault, not yours. Install an earlier Hypothesis, or a later grader."
            ) from error
        set_hypothesis_home_dir(cache_folder() / "hypothesis")  # not the student's folder
        undo.callback(set_hypothesis_home_dir, None)
        yield


def _patch_hypothesis(given: Given, undo: ExitStack) -> None:
    """Turn off two habits for which Hypothesis has no switch."""
    from hypothesis.internal.conjecture import providers
    from hypothesis.internal.conjecture.engine import ConjectureRunner
    from hypothesis.internal.constants_ast import Constants

    # It mixes in literals from whatever local modules are imported, but a seed must give the same
    # cases from any folder and under any test runner.
    changes: list[tuple[Any, str, Any]] = [(providers, "_get_local_constants", Constants)]
    # It follows a fresh example with several that copy one part of it over another. That would
    # undo a recipe's distinct numbers, and spend most cases on a few shapes.
    if any(isinstance(source, Recipe) for source in given.sources.values()):
        changes.append((ConjectureRunner, "generate_mutations_from", lambda *_: None))
    for owner, name, replacement in changes:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, replacement)
    providers.CONSTANTS_CACHE.cache.clear()
    undo.callback(providers.CONSTANTS_CACHE.cache.clear)
