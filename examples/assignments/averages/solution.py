"""Two averages, and when to use which."""


def median(values):
    """The middle one of the values, or the mean of the middle two."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2


why = r"""
A few very high incomes pull up the mean $\bar x = \frac{1}{n} \sum_i x_i$, since each value adds to
it in proportion to its size. The median depends only on the **order** of the values.
"""
