"""The steps of `grade new`: one for each sort of source, and one for each sort of exercise."""

from collections.abc import Callable

from grader.assignment.notebook_places import naming_cells
from grader.authoring.scaffold import Scaffold
from grader.authoring.scaffold_steps import (
    drivers,
    functions,
    imported_tests,
    notebooks,
    package,
    programs,
    python_file,
    sequences,
    variables,
)
from grader.errors import InputError

# Each returns whether the source is of its sort, and if so fills `scaffold.files`.
SOURCE_STEPS: list[Callable[[Scaffold], bool]] = [
    notebooks.copy_notebooks,
    python_file.copy_solution,
    package.copy_package,
]
# Each adds to `scaffold.sections` what it finds to grade, if anything.
EXERCISE_STEPS: list[Callable[[Scaffold], None]] = [
    imported_tests.add_tests,
    programs.add_program,
    variables.add_variables,
    sequences.add_sequences,
    functions.add_functions,
    drivers.add_drivers,
    programs.add_program_without_input,
    python_file.add_provided,
]


def run_steps(scaffold: Scaffold) -> None:
    if not any(step(scaffold) for step in SOURCE_STEPS):
        raise InputError(f"{scaffold.source} is no .py file, notebook or package. Give one.")
    scaffold.refuse_to_overwrite()
    with naming_cells(scaffold.solution if scaffold.unwritten else ""):
        for step in EXERCISE_STEPS:
            step(scaffold)
    of_a_script = (
        programs.add_program,
        variables.add_variables,
        programs.add_program_without_input,
    )
    package.add_modules(scaffold, [step for step in EXERCISE_STEPS if step not in of_a_script])
    if not any(section.graded or section.unfinished for section in scaffold.sections):
        raise InputError(
            f"{scaffold.source} has no public function or variable, so nothing is graded."
        )
