from hypothesis import strategies as st

from grader import exercise

point = st.tuples(st.integers(-9, 9), st.integers(-9, 9))

exercise("distance", points=40).given(a=point, b=point)
exercise("perimeter", points=60).given(corners=st.lists(point, min_size=3, max_size=6))
