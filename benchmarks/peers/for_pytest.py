import chips
import pytest
import solution
import submission
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


@st.composite
def models(draw):
    m, n = draw(st.integers(1, 6)), draw(st.integers(2, 5))
    hundredths = st.integers(-100, 100)  # quicker to draw than floats
    theta, x = (draw(arrays(int, shape, elements=hundredths)) for shape in (n, (m, n)))
    return theta / 100, x / 50, draw(arrays(bool, m)).astype(float), m / 2


@pytest.mark.parametrize("name", chips.NAMES)
def test_microchips(name):
    @settings(database=None, deadline=None, derandomize=True, phases=[Phase.generate])
    @given(models())
    def agrees(model):
        arguments = chips.arguments_for(name, *model)
        # At exactly 0.5, either label is right.
        if name != "predict" or abs(model[1] @ model[0]).min() > 1e-9:
            chips.agree(getattr(submission, name), arguments, getattr(solution, name)(*arguments))

    chips.check(name, vars(submission), kinds=["fixed"])
    if name in chips.FUNCTIONS:
        agrees()
