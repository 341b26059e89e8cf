"""Means, deviations and ranks of one score, from the cells of one noise setting."""

import math
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from multitwin.experiments.comparison import Comparison, compare
from multitwin.experiments.report.notation import Unit
from multitwin.experiments.report.tables import Entry, ReportTable, entries, with_best_in_bold


@attrs.frozen(eq=False)
class Summary:
    """Its frames have data sets as rows and models as columns, in the order of the cells."""

    cells: pd.DataFrame
    metric: str
    control: str | None = None
    unit: Unit = attrs.field()

    @unit.default
    def _unit_of_these_cells(self) -> Unit:
        return Unit.of(self.cells[self.metric])

    @cached_property
    def mean(self) -> pd.DataFrame:
        return self.over_splits(self.metric, "mean") * self.unit.factor

    @cached_property
    def std(self) -> pd.DataFrame:
        return self.over_splits(self.metric, "std") * self.unit.factor

    @cached_property
    def models(self) -> pd.DataFrame:
        """What each model is made of, and its `score`: the mean over all data sets."""
        models = self.cells.drop_duplicates("model").set_index("model")
        return models.assign(score=self.mean.mean(skipna=False))

    @property
    def standard_error(self) -> float:
        """Of a typical model's `score`, from the spread over the splits."""
        variances = (self.over_splits(self.metric, "sem") * self.unit.factor) ** 2
        typical = variances.sum(skipna=False).median()
        return float(np.nan_to_num(np.sqrt(typical) / len(variances)))

    def over_splits(self, column: str, statistic: str) -> pd.DataFrame:
        """NaN where a split failed, since the splits that remain may be the easy ones."""
        keys = [self.cells["dataset"], self.cells["model"]]
        values = self.cells[column].astype(float).groupby(keys)
        table = values.agg(statistic).where(values.count() == values.size()).unstack()
        return table.reindex(index=keys[0].unique(), columns=keys[1].unique())

    @cached_property
    def ranked(self) -> list[str]:
        """The models with a score everywhere. Of like ones, the control or else the first."""
        complete = self.models.dropna(subset="score")
        control_first = complete.sort_index(key=lambda names: names != self.control, kind="stable")
        kept = control_first.drop_duplicates("same_as").index
        return [model for model in complete.index if model in kept]

    @cached_property
    def comparison(self) -> Comparison | None:
        table = self.mean[self.ranked]
        return compare(table) if min(table.shape) >= 2 else None

    def score_table(self) -> ReportTable:
        """Mean ± std with each data set's best in bold."""
        rows = [
            with_best_in_bold(
                name, means, map(self.unit.text, means, self.std.loc[name], strict=True)
            )
            for name, means in self.mean.iterrows()
        ]
        if len(rows) > 1:
            overall = self.models["score"]
            rows.append(with_best_in_bold("Mean", overall, map(self.unit.text, overall)))
        if self.comparison is not None:
            ranks = self.comparison.average_ranks.reindex(self.mean.columns)
            texts = ["–" if math.isnan(rank) else f"{rank:.2f}" for rank in ranks]
            rows.append(with_best_in_bold("Average rank", -ranks, texts))
        return self.by_model(rows, footer=len(rows) - len(self.mean))

    def by_model(
        self, rows: list[list[Entry]], corner: str = "Data set", footer: int = 0
    ) -> ReportTable:
        """A column for each model, unless they are so many that they must run down the page."""
        table = ReportTable(entries([corner, *self.mean.columns]), rows, footer=footer)
        return table.upright("Model")

    def long_form(self) -> pd.DataFrame:
        """The numbers of `score_table`, a row for each data set and model."""
        index = pd.MultiIndex.from_product(self.mean.axes, names=["dataset", "model"])
        columns = {"mean": self.mean.to_numpy().ravel(), "std": self.std.to_numpy().ravel()}
        return pd.DataFrame(columns, index).reset_index()

    def unranked_notes(self) -> list[str]:
        """Sentences that say which models the ranks leave out, and why."""
        left_out = self.models.drop(index=self.ranked)
        stand_in = {self.models.loc[model, "same_as"]: model for model in self.ranked}
        twins = left_out.dropna(subset="score")["same_as"]
        reasons = {
            "Ranked once, being the same model on these data": [
                f"{model} is {stand_in[same]}" for model, same in twins.items()
            ],
            "Not ranked, for lack of a score": list(left_out.index.drop(twins.index)),
        }
        return [f"{why}: {'; '.join(map(str, who))}." for why, who in reasons.items() if who]
