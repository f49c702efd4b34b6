import chips
from otter.test_files import test_case

OK_FORMAT = False
name = "microchips"


def case_for(check):
    return test_case(name=check, points=1)(lambda env: chips.check(check, env))


globals().update({f"test_{check}": case_for(check) for check in chips.NAMES})
