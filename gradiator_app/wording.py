"""Phrases and names that several views share."""

from gradiator import Dataset
from gradiator.training.breakpoints import VALIDATION
from gradiator_app import series


def counted(count: float, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def moment(batch: int) -> str:
    return f"After batch {batch:,}" if batch else "Before the first batch"


def class_name(data: Dataset, number: int) -> str:
    return data.class_names[number] if number < len(data.class_names) else str(number)


def class_names(data: Dataset, count: int) -> list[str]:
    return [class_name(data, number) for number in range(count)]


def score_title(score: str) -> str:
    """Such as "Training loss" for "loss". A user's own term keeps its spelling."""
    term = score.removeprefix(VALIDATION)
    title = series.meaning(term).title.lower() if term in series.MEANINGS else term
    return f"{'Training' if term == score else 'Validation'} {title}"
