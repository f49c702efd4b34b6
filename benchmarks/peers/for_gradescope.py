import unittest

import chips
import submission
from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner


def case_for(name):
    return weight(1)(lambda _: chips.check(name, vars(submission)))


Cases = type("Cases", (unittest.TestCase,), {f"test_{n}": case_for(n) for n in chips.NAMES})
JSONTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(Cases))
