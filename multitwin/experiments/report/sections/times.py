"""Training time: of the final fit, of the search before it, and against the number of rows."""

from collections.abc import Iterator

import pandas as pd

from multitwin.experiments.report.blocks import Block, Exhibit
from multitwin.experiments.report.figures.curves import growth_curve
from multitwin.experiments.report.figures.times import time_bars
from multitwin.experiments.report.notation import seconds_text
from multitwin.experiments.report.study import Setting, Study, shared_parts
from multitwin.experiments.report.summary import Summary
from multitwin.experiments.report.tables import Entry, ReportTable, entries, with_best_in_bold

_CLOCK = "Each model has one core, and compiling is left out."
_FINAL, _SEARCH, _BOTH = "Final fit (s)", "Search (s)", "Search and final fit (s)"


def by_model(setting: Setting) -> Iterator[Block]:
    summary = setting.main

    def typical(column: str) -> pd.Series:
        return summary.over_splits(column, "median").mean(skipna=False)

    final = typical("final_fit_time")
    times = {
        _FINAL: final,
        _SEARCH: typical("search_time"),
        _BOTH: typical("fit_time").where(final.isna()),  # Where they were not recorded apart.
    }
    seconds = pd.DataFrame({title: each for title, each in times.items() if (each > 0).any()})
    seconds = seconds.dropna(how="all")
    if seconds.empty:
        return
    caption = f"Training time: the median over the splits, averaged over the data sets. {_CLOCK}"
    if _SEARCH in seconds:
        caption += (
            " The final fit is one fit on all the training rows. A search's time also depends on "
            "how many candidates it tries."
        )
    texts = seconds.map(seconds_text)
    if (candidates := typical("search_candidates")).notna().any():
        texts["Candidates"] = candidates.map(lambda n: "–" if pd.isna(n) else f"{n:.0f}")
    texts["Prediction (s)"] = typical("predict_time").map(seconds_text)
    table = ReportTable(entries(["Model", *texts]), list(map(entries, texts.itertuples())))
    yield Exhibit("training-time", table, caption)
    yield Exhibit("training-time", time_bars(seconds), caption)
    if _FINAL in seconds and len(summary.mean) > 1:
        yield Exhibit(
            "final-fit-time",
            summary.by_model(_rows(summary.over_splits("final_fit_time", "median"))),
            "Seconds for one fit on all the training rows, without any search: the median over the "
            f"splits, with the least in bold. {_CLOCK}",
        )


def _rows(seconds: pd.DataFrame) -> list[list[Entry]]:
    return [
        with_best_in_bold(name, -row, map(seconds_text, row)) for name, row in seconds.iterrows()
    ]


def against_rows(study: Study) -> Iterator[Block]:
    cells = study.timings.sort_values("ndc_rows", kind="stable")
    if cells.empty:
        return
    unit = next((each for each in study.units if cells[each.name].notna().any()), study.units[0])
    summary = Summary(cells, unit.name, unit=unit)
    seconds = summary.over_splits("final_fit_time", "median")
    sizes = cells.groupby("dataset", sort=False)["ndc_rows"].first()
    data = (
        f"normally distributed clusters (NDC) with {cells['dataset_features'].max():.0f} features "
        "and two classes, generated as Musicant describes and scaled to [−1, 1]"
    )
    about = (
        f"the median of {cells['split'].nunique()} fits, on {data}. The study's tuning is not "
        f"applied. {' '.join([*shared_parts(cells), _CLOCK])}"
    )
    by_size = seconds.set_axis([f"{rows:,.0f}" for rows in sizes])
    dash = (
        " A dash marks a fit that was refused or failed." if seconds.isna().any(axis=None) else ""
    )
    yield Exhibit(
        "ndc-time",
        summary.by_model(_rows(by_size), corner="Training rows"),
        f"Seconds to fit, with the least in bold: {about}{dash}",
    )
    if len(sizes) > 1 and seconds.notna().any(axis=None):
        curve = growth_curve(seconds.set_axis(list(sizes)), study.control)
        yield Exhibit("ndc-time", curve, f"Time against rows, on logarithmic axes: {about}")
    if cells[unit.name].isna().all():
        return
    scores = [
        with_best_in_bold(rows, means, map(unit.text, means))
        for rows, means in summary.mean.set_axis(by_size.index).iterrows()
    ]
    yield Exhibit(
        "ndc-score",
        summary.by_model(scores, corner="Training rows"),
        f"{unit.title} of those untuned fits, on a tenth as many further rows.",
    )
