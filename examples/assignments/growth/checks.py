from hypothesis import strategies as st

from grader import exercise, floats

growth = exercise("plot_growth", points=10, figure=True)
growth.example(start=100, rate=0.5, years=3)
growth.given(start=floats(low=1, high=500), rate=floats(low=0.1, high=1), years=st.integers(2, 9))
