"""Strategies for ints and floats."""

import math
import statistics
from collections.abc import Set
from decimal import Decimal

from grader.authoring.inference.samples import Sample
from grader.authoring.inference.settings import StrategyContext

# With this many values, the examples are taken to show the whole range.
_ENOUGH = 8
_SMALL = 12
# In a wider range, the items of a short list would seldom repeat.
_WIDE = 25


def integer_strategy(sample: Sample, context: StrategyContext) -> str:
    low, high = integer_range(sample, context)
    if context.settings.narrow:
        low = max(low, min(0, high - 2))
        return f"st.integers({low}, {min(high, low + 2)})"
    edges = {int(n) + step for n in context.thresholds(sample.values) for step in (-1, 0, 1)}
    edges = {n for n in edges if n >= 0 or low < 0}
    if high - low <= _WIDE:
        edges -= set(range(low, high + 1))
    repeated = sample.distinct()[:4] if high - low > _WIDE else []
    return _with_edges(f"st.integers({low}, {high})", edges, repeated, context)


def integer_range(sample: Sample, context: StrategyContext) -> tuple[int, int]:
    settings, seen = context.settings, sample.values
    reach = min(settings.bound, _SMALL)
    if not seen:
        # Most exercises on an int mean a count, for which a negative one has no right answer.
        signed = context.clues.tests_sign or context.part
        high = reach if context.part else settings.bound
        return 1 if settings.domain != "any" else -high if signed else 0, high
    low, high = min(seen), statistics.median_low(seen) if settings.modest else max(seen)
    floor = _floor(low, context)
    if floor is None:
        low = min(low, -reach) if low >= 0 or len(seen) < _ENOUGH else low
    elif low <= _SMALL or len(set(seen)) < 3 or floor < 1:
        low = floor
    return low, high if len(seen) >= _ENOUGH else max(high, reach)


def _floor(lowest: float, context: StrategyContext) -> int | None:
    """1 for positive numbers, 0 where zero is allowed too, and None for any."""
    if context.assume("is above 0", lowest > 0):
        return 1
    return 0 if context.assume("is not negative", lowest >= 0) else None


def float_strategy(sample: Sample, context: StrategyContext) -> str:
    """Short decimals, where `st.floats` would dwell on the likes of 5e-324."""
    low, high = float_range(sample, context)
    seen = [value for value in sample.distinct() if math.isfinite(value)]
    # With few decimals, rounding often meets a tie, which right code breaks either way.
    places = 5 if context.clues.rounds else 2
    places = max(places, min(_places(low), 12))
    if high - low < 10**-places:  # as for 1e-20: no shorter decimal lies in the range
        places = max(places, _places(low))
    if context.settings.narrow:
        return f"st.sampled_from({sorted(map(float, seen[:3] or {low, (low + high) / 2, high}))})"
    limits = [n for n in context.thresholds(sample.values) if context.settings.domain != "unit"]
    steps = (-1, 0, 1) if context.clues.rounds else (-0.5, 0, 0.5)
    edges = {float(n + step) for n in limits for step in steps}
    if limits and max(limits) > high:  # past the last threshold, up to a round number
        high = 10 ** math.ceil(math.log10(max(*limits, 2)))
        low = low if seen or context.clues.tests_sign else max(low, 0)
        edges.add(float(high))
    edges = {n for n in edges if n > 0 or low < 0}
    repeated = list(map(float, seen[:4])) if len(seen) < len(sample.values) else []
    return _with_edges(_decimals(low, high, places), edges, repeated, context)


def float_range(sample: Sample, context: StrategyContext) -> tuple[float, float]:
    seen = [value for value in sample.values if math.isfinite(value)]
    if not seen:
        high = min(context.settings.bound, 10)
        ranges = {"any": (-high, high), "positive": (0.1, high), "unit": (0.01, 0.99)}
        return ranges[context.settings.domain]
    low, high = min(seen), max(seen)
    floor = _floor(low, context)
    if floor is None:
        low = low if low < 0 else -max(high, 1)
    elif floor == 0:
        low = 0
    elif len(set(seen)) < 3:
        low /= 2
    return float(f"{low:.6g}"), float(f"{high if high > low else low + 1:.6g}")


def _places(number: float) -> int:
    return -int(Decimal(repr(number)).as_tuple().exponent)


def _decimals(low: float, high: float, places: int) -> str:
    limits = ", ".join(f'"{n}"' if n % 1 else str(int(n)) for n in (low, high))
    return f"st.decimals({limits}, places={places}).map(float)"


def _with_edges(
    strategy: str, edges: Set[float], repeated: list[float], context: StrategyContext
) -> str:
    """Items are often a threshold or one of the `repeated`. A parameter's own thresholds get a
    batch to themselves, since a mix would miss some."""
    if context.part or context.settings.whole_types:
        few = sorted({*edges, *repeated})
        return f"{strategy} | st.sampled_from({few})" if few else strategy
    only_edges = edges and context.settings.at_thresholds
    return f"st.sampled_from({sorted(edges)})" if only_edges else strategy
