"""A student's typed answers, as they travel in a run's tags."""

from collections.abc import Mapping
from typing import Any

from gradiator_app.lessons.lesson import MOST_STAGES, Lesson
from gradiator_app.runs.listed import LONGEST_NAME, printable

ANSWERS = "answers"
LONGEST_ANSWER = 2000


def tag_of(lesson: Lesson, typed: Mapping[str, str]) -> dict[str, Any]:
    """The questions go along, so that a file can be marked without its lesson."""
    asked = [[stage.question, typed.get(stage.question, "")] for stage in lesson.stages if stage.question]
    return {"lesson": lesson.title, "questions": asked}


def rows_of(tags: Mapping[str, Any]) -> dict[str, str]:
    """The lesson's title, then each question with its answer. Anyone may have written the tags."""
    match tags.get(ANSWERS):
        case {"lesson": str(title), "questions": list(asked)}:
            rows = {"Lesson": printable(title, LONGEST_NAME)}
            for number, pair in enumerate(asked[:MOST_STAGES], 1):
                match pair:
                    case [str(question), str(answer)]:
                        rows[f"{number}. {printable(question, 500)}"] = answer[:LONGEST_ANSWER] or "(no answer)"
            return rows
    return {}
