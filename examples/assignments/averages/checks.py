from hypothesis import strategies as st

from grader import exercise, written

median = exercise("median", points=5, forbid="statistics numpy")
median.example(values=[3, 1, 2])
median.example(values=[4, 1, 3, 2])
median.given(values=st.lists(st.integers(-50, 50), min_size=1))

written("why", points=4, prompt="Why is a typical income given as a *median*, and not as a mean?")
written("style", points=1, prompt="Is `median` easy to read?", code="median")
