"""A study's results, as a report divides them, with the sentences that state its protocol."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from multitwin.errors import unknown
from multitwin.experiments.columns import NOISE, is_score
from multitwin.experiments.naming import model_named
from multitwin.experiments.report.notation import Unit
from multitwin.experiments.report.summary import Summary
from multitwin.experiments.results import completed

_SPLIT = ["seed", "split"]


@attrs.frozen(eq=False)
class Setting:
    """The cells of one noise setting. Noisy copies of a set are alike, so each is ranked apart."""

    noise: dict[str, Any]
    """The kinds that it has, with their levels."""
    suffix: str
    """Of its files' names."""
    summaries: list[Summary]
    """One for each score, with the one that ranks first."""

    @property
    def main(self) -> Summary:
        return self.summaries[0]

    @property
    def name(self) -> str:
        return " and ".join(noise_text(kind, level) for kind, level in self.noise.items())

    @cached_property
    def procedure(self) -> str:
        cells = self.main.cells
        counts = cells.groupby(["dataset", "model"]).size()
        number = " to ".join(map(str, dict.fromkeys([counts.min(), counts.max()])))
        kind = _either(cells["splitting"])
        splits = f"{number} split{'s' * (number != '1')}" + (f" ({kind})" if kind else "")
        return f"Tested on {splits}. {_tuning(cells)}"

    @property
    def protocol(self) -> str:
        """What a caption must say of how its scores came about."""
        sentences = [self.procedure]
        if share := self.noise.get("label_noise"):
            sentences.append(f"Of the training labels, {100 * share:g}% are wrong.")
        if shares := self.noise.get("class_noise"):
            sentences.append(f"The share of wrong training labels goes by class ({shares}).")
        if level := self.noise.get("feature_noise"):
            sentences.append(f"Features have Gaussian noise of {level:g} times their deviation.")
        return " ".join(sentences)


@attrs.frozen(eq=False)
class Study:
    results: pd.DataFrame
    metrics: list[str]
    control: str | None

    @classmethod
    def of(
        cls,
        results: pd.DataFrame,
        metric: str | None = None,
        control: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> Self:
        """The control may be given by its old name or its new one."""
        results = completed(results)
        metrics = _metrics(results, metric)
        results[metrics] = results[metrics].where(np.isfinite(results[metrics]))
        # Studies that were joined may share a model, whose splits must count once.
        results = results.drop_duplicates(["dataset", "model", *NOISE, *_SPLIT, *metrics])
        aliases = _aliases(results)
        new = _new_names(results, names or {}, aliases)
        renamed = results.replace(dict.fromkeys(("dataset", "model", "same_as"), new))
        renamed = renamed.replace({column: dict(names or {}) for column in ("strategy", "learner")})
        for column in "dataset", "model":
            if renamed[column].nunique() < results[column].nunique():
                raise ValueError(f"With these names, two of the {column}s would have the same one.")
        if control is None:
            control = next(iter(renamed.loc[renamed["is_control"], "model"]), None)
        else:
            known = {new.get(model, model): (model, *others) for model, others in aliases.items()}
            control = model_named(control, known)
        return cls(renamed, metrics, control)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self.results[self.results["ndc_rows"].isna()]

    @cached_property
    def timings(self) -> pd.DataFrame:
        """The cells on generated data, which have no part in the scores and ranks."""
        return self.results[self.results["ndc_rows"].notna()]

    @property
    def shares_splits(self) -> bool:
        """It may not, in a table that was filtered or joined."""
        trials = self.cells.groupby(["dataset", *NOISE, *_SPLIT], dropna=False)["model"]
        n_models = self.cells["model"].nunique()
        return bool(((trials.size() == n_models) & (trials.nunique() == n_models)).all())

    @cached_property
    def units(self) -> list[Unit]:
        return [Unit.of(self.results[metric]) for metric in self.metrics]

    @cached_property
    def settings(self) -> list[Setting]:
        by_class = list(self.cells["class_noise"].dropna().unique())
        settings = []
        for levels, cells in self.cells.groupby(list(NOISE), sort=False, dropna=False):
            noise = {k: level for k, level in zip(NOISE, levels, strict=True) if _is_some(level)}
            in_names = dict(noise)
            if "class_noise" in noise:  # A class's name may not suit a file.
                del noise["label_noise"], in_names["label_noise"]
                in_names["class_noise"] = by_class.index(noise["class_noise"]) + 1
            suffix = "".join(f"-{kind}-{level}" for kind, level in in_names.items())
            summaries = [Summary(cells, unit.name, self.control, unit) for unit in self.units]
            settings.append(Setting(noise, suffix, summaries))
        return settings


def noise_text(kind: str, level: object) -> str:
    return (
        f"label noise ({level})" if kind == "class_noise" else f"{kind.replace('_', ' ')} {level}"
    )


def shared_parts(cells: pd.DataFrame) -> list[str]:
    """A sentence on the parts that the twin models have in common, which their names may omit."""
    twins = cells.dropna(subset="kernel")
    kinds = [kind for kind in ("strategy", "kernel") if twins[kind].nunique() == 1]
    parts = " and ".join(f"the {twins[kind].iloc[0]} {kind}" for kind in kinds)
    return [f"The twin models use {parts}."] if kinds else []


def _is_some(level: Any) -> bool:
    return pd.notna(level) and bool(level)


def _either(texts: Iterable[Any]) -> str:
    return ", or ".join(dict.fromkeys(text for text in texts if isinstance(text, str)))


def _tuning(cells: pd.DataFrame) -> str:
    ran = cells[cells["error"].isna()]
    is_tuned = ran["chosen"].map(bool).astype(bool) | ran["tuning"].notna()
    if not is_tuned.any():
        return "Nothing is tuned."
    how = _either(ran["tuning"])
    whose = "Parameters" if is_tuned.all() else "The tuned models' parameters"
    return f"{whose} are chosen on the training rows alone{f' ({how})' if how else ''}."


def _metrics(results: pd.DataFrame, first: str | None) -> list[str]:
    metrics = [name for name in results.select_dtypes("float") if is_score(name)]
    if results.empty or not metrics:
        raise ValueError("There are no scores to report. Pass the table that ablate returns.")
    if first is not None and first not in metrics:
        raise ValueError(f"The results have no score {first!r}; they have {metrics}.")
    return sorted(metrics, key=lambda name: (name != first, results[name].isna().all()))


def _aliases(results: pd.DataFrame) -> dict[str, tuple[Any, ...]]:
    models = results.drop_duplicates("model")
    return {row.model: (row.learner, row.preset) for row in models.itertuples()}


def _new_names(
    results: pd.DataFrame, names: Mapping[str, str], aliases: Mapping[str, tuple[Any, ...]]
) -> dict[str, str]:
    """By the names that the results have for models and data sets."""
    datasets = set(results["dataset"])
    others = {
        each for model in aliases for each in (model, *aliases[model]) if isinstance(each, str)
    }
    new = {}
    for old, name in names.items():
        if old not in datasets | others:
            raise ValueError(unknown("model or data set", old, datasets | set(aliases)))
        if not str(name).strip():
            raise ValueError(f"The new name for {old!r} is empty.")
        new[old if old in datasets else model_named(old, aliases)] = str(name)
    return new
