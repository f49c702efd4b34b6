"""A plot as plain data: cheap to make, to store and to draw as SVG."""

from msgspec import Struct

Curve = list[tuple[float, float]]


class Picture(Struct):
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    # Groups of dots under their legend labels.
    dots: dict[str, Curve] = {}
    # The grader fills this in with the curves that the reference drew.
    reference_curves: list[Curve] = []
