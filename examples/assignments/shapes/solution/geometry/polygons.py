"""Polygons, as lists of their corners."""

from .points import distance
from .sides import sides


def perimeter(corners: list[tuple[int, int]]) -> float:
    """Return the length of the way round the polygon."""
    total = 0.0
    # BEGIN SOLUTION
    for start, end in sides(corners):
        total += distance(start, end)
    # END SOLUTION
    return total
