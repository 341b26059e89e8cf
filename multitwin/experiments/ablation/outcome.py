"""What a cell yields, in values that JSON holds."""

from typing import Any

import attrs


@attrs.frozen
class Outcome:
    scores: dict[str, float] = attrs.Factory(dict)
    score_errors: str | None = None
    """A line for each scorer that failed, and so is not among `scores`."""
    fit_time: float | None = None
    final_fit_time: float | None = None
    """The part of `fit_time` that is no search."""
    predict_time: float | None = None
    chosen: dict[str, Any] = attrs.Factory(dict)
    grid: dict[str, list[Any]] = attrs.Factory(dict)
    sensitivity: dict[str, Any] = attrs.Factory(dict)
    search_candidates: int | None = None
    tuning: str | None = None
    predictions: list[int] | None = None
    """Positions in the data set's sorted classes, since labels may be of any type."""
    planes: str | None = None
    """A digest of a twin model's planes, whatever their order."""
    warnings: str | None = None
    error: str | None = None

    @property
    def search_time(self) -> float | None:
        if self.fit_time is None or self.final_fit_time is None:
            return None
        return self.fit_time - self.final_fit_time


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
