from grader import mistake

mistake("with_totals", "missing-price", "A missing price must count as 0.", {".fillna(0)": ""})
mistake("revenue", "averages", "You average an item's orders. Add them.", {".sum()": ".mean()"})
