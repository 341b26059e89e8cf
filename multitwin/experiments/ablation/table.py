"""The tidy table of an ablation: one row for each cell."""

from collections.abc import Iterable
from typing import Any

import attrs
import pandas as pd

from multitwin.experiments import columns
from multitwin.experiments.ablation.contenders import Contender
from multitwin.experiments.ablation.outcome import Outcome
from multitwin.experiments.ablation.splits import Protocol
from multitwin.experiments.ablation.trial import Trial


@attrs.frozen(eq=False)
class FinishedCell:
    trial: Trial
    contender: Contender
    outcome: Outcome
    resumed: bool

    def row(self, protocol: Protocol) -> dict[str, Any]:
        trial, contender, outcome = self.trial, self.contender, self.outcome
        data, noise = trial.data, trial.noise
        return {
            "dataset": data.name,
            "model": contender.name,
            **contender.parts,
            **{columns.PARAM_PREFIX + name: value for name, value in contender.params.items()},
            **{kind: getattr(noise, kind) for kind in columns.NOISE},
            "split": trial.number,
            "seed": trial.seed,
            **attrs.asdict(outcome, recurse=False),
            **outcome.scores,
            "search_time": outcome.search_time,
            "preset": contender.preset,
            "is_control": contender.is_control,
            "dataset_rows": len(data.y),
            "dataset_features": data.X.shape[-1] if data.X.ndim > 1 else 1,
            "dataset_classes": len(data.classes),
            "dataset_imbalance": data.class_sizes.max() / data.class_sizes.min(),
            columns.REPEATED_ROWS: data.repeated_row_count,
            "ndc_rows": data.ndc_rows,
            "positive_class": None if data.positive is None else str(data.positive),
            "splitting": protocol.described(data),
            "preprocessing": trial.preprocessing,
            "resumed": self.resumed,
            "test_rows": trial.split[1],
            "predictions": None
            if outcome.predictions is None
            else data.classes[outcome.predictions],
        }


def tabulate(
    results: list[FinishedCell], scores: Iterable[str], protocol: Protocol, versions: str
) -> pd.DataFrame:
    params = dict.fromkeys(name for result in results for name in result.contender.params)
    order = [
        *columns.BEFORE_PARAMS,
        *(columns.PARAM_PREFIX + name for name in params),
        *columns.BEFORE_SCORES,
        *scores,
        *columns.AFTER_SCORES,
    ]
    rows = [result.row(protocol) for result in results]
    table = pd.DataFrame(rows, columns=order).assign(versions=versions)
    table["same_as"] = table["model"].map(_first_alike(results))
    may_be_missing = [*scores, *columns.TIMES, "search_candidates", "ndc_rows"]
    return table.astype(dict.fromkeys(may_be_missing, float))


def _first_alike(results: list[FinishedCell]) -> dict[str, str]:
    """For each model, the first that is the same, by its settings or by what it came to.

    Twin models that have the same planes and predictions in every cell are one model on these data
    sets, as all strategies are on two classes.
    """
    first = {result.contender.name: result.contender.same_as for result in results}
    traces: dict[str, list[Any]] = {name: [] for name in first}
    for result in results:
        outcome = result.outcome
        trace = outcome.planes and (outcome.planes, tuple(outcome.predictions or ()))
        if not result.trial.data.ndc_rows:
            traces[result.contender.name].append(trace)
    names = list(first)
    seen: dict[tuple[Any, ...], str] = {}
    for name in names:
        if traces[name] and all(traces[name]):
            alike = {first[name], first[seen.setdefault(tuple(traces[name]), name)]}
            earliest = min(alike, key=names.index)
            first = {each: earliest if same in alike else same for each, same in first.items()}
    return first
