import pandas as pd
from hypothesis import strategies as st

from grader import data_files, exercise, requires

requires("pandas")
data_files("shelves.csv")

item = st.sampled_from(["tea", "jam", "rice"])
row = st.tuples(item, st.integers(1, 9), st.sampled_from([2.5, 4.0, 0.75, float("nan")]))
orders = st.lists(row, min_size=1, max_size=5).map(
    lambda rows: pd.DataFrame(rows, columns=["item", "quantity", "price"])
)

exercise("with_totals", points=40).given(orders=orders).cases(40)
exercise("shelf_of", points=20).given(item=item)
revenue = exercise("revenue", points=40)
revenue.given(orders=orders).cases(40)


@revenue.compare
def in_any_order(got, expected):
    assert isinstance(got, pd.Series), "Return a Series."
    assert sorted(got.index) == sorted(expected.index), "Give each item exactly one row."
    assert ((got - expected).abs() < 1e-9).all(), "An item's revenue is wrong."
