"""Sales: summarising a shop's orders with pandas.

`orders` is a DataFrame with the columns item, quantity and price. A price may be missing.
"""

import pandas as pd


def with_totals(orders: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with the column total, quantity times price; 0 where the price is missing."""
    return orders.assign(total=orders["quantity"] * orders["price"].fillna(0))


def revenue(orders: pd.DataFrame) -> pd.Series:
    """Return the sum of the totals for each item, indexed by item. Any order will do."""
    return with_totals(orders).groupby("item")["total"].sum()


def shelf_of(item: str) -> int:
    """Return the item's shelf, as given in the file shelves.csv."""
    return int(pd.read_csv("shelves.csv", index_col="item").loc[item, "shelf"])
