"""A question that a person marks, as its author set it."""

from msgspec import Struct

from grader.result import AnswerPart, Figure


class Question(Struct, kw_only=True):
    name: str
    points: float
    # Markdown.
    prompt: str = ""
    # The rest is for markers only, and must reach no student kit and no student's page.
    model_answer: list[AnswerPart] = []
    model_figures: list[Figure] = []
    # What earns or loses points, such as {"Names overfitting": 3, "Too long": -1}.
    rubric: dict[str, float] = {}

    def for_students(self) -> "Question":
        return Question(name=self.name, points=self.points, prompt=self.prompt)
