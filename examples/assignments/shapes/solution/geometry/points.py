"""Points of the plane, as pairs (x, y)."""


def distance(a: tuple[int, int], b: tuple[int, int]) -> float:
    """Return the length of the straight line from a to b."""
    # BEGIN SOLUTION
    return ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2) ** 0.5
    # END SOLUTION
