"""The data sets, the protocol and the grids."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from multitwin.experiments.columns import REPEATED_ROWS
from multitwin.experiments.report.blocks import Block, Exhibit, Heading
from multitwin.experiments.report.notation import set_text, short_names
from multitwin.experiments.report.study import Study, shared_parts
from multitwin.experiments.report.tables import ReportTable, entries


def setup(study: Study) -> Iterator[Block]:
    yield Heading("Setup", 2)
    yield _overview(study)
    yield from _data_sets(study.cells)
    yield from _grids(study.cells)


def _overview(study: Study) -> str:
    results, cells = study.results, study.cells
    sentences = [
        f"Models: {results['model'].nunique()}. Data sets: {cells['dataset'].nunique()}.",
        *shared_parts(results),
        "Every model has the same splits and the same noise."
        if study.shares_splits
        else "The models were not all tested once on the same splits.",
        *(setting.protocol for setting in study.settings[:1]),
        *(f"Before training, {how}." for how in cells["preprocessing"].dropna().unique()),
    ]
    if failed := results["error"].notna().sum():
        sentences.append(f"Of {len(results):,} runs, {failed:,} failed.")
    return " ".join(sentences)


def _data_sets(cells: pd.DataFrame) -> Iterator[Block]:
    if cells.empty:
        return
    known = cells.dropna(subset="dataset_rows").drop_duplicates("dataset")
    if known.empty:
        yield "These results do not record the sizes of their data sets."
        return
    text_by_header = {
        "Data set": known["dataset"],
        "Rows": _format_column(known["dataset_rows"], "{:,.0f}"),
        "Features": _format_column(known["dataset_features"], "{:,.0f}"),
        "Classes": _format_column(known["dataset_classes"], "{:,.0f}"),
        "Imbalance": _format_column(known["dataset_imbalance"], "{:.2f}"),
    }
    caption = (
        "The data sets. Features are counted before categories are encoded. The imbalance is the "
        "size of the largest class over that of the smallest."
    )
    if known["positive_class"].notna().any():
        text_by_header["Positive class"] = _format_column(known["positive_class"], "{}")
    if known[REPEATED_ROWS].notna().any():
        text_by_header["Repeated rows"] = _format_column(known[REPEATED_ROWS], "{:,.0f}")
        caption += (
            " A repeated row has the features and label of an earlier one, and the splits treat "
            "it as any other row."
        )
    rows = [entries(row) for row in zip(*text_by_header.values(), strict=True)]
    yield Exhibit("datasets", ReportTable(entries(list(text_by_header)), rows), caption)


def _format_column(values: pd.Series, template: str) -> list[str]:
    return ["–" if pd.isna(value) else template.format(value) for value in values]


def _grids(cells: pd.DataFrame) -> Iterator[Block]:
    rows = []
    for model, grids in cells.groupby("model", sort=False)["grid"]:
        names = short_names(dict.fromkeys(name for grid in grids for name in grid))
        axes = [
            _axis(short, [grid[name] for grid in grids if name in grid])
            for name, short in names.items()
        ]
        if axes:
            rows.append(entries([model, "; ".join(axes)]))
    if rows:
        table = ReportTable(entries(["Model", "Values"]), rows, prose=True)
        yield Exhibit("grids", table, "The values among which each model is tuned.")


def _axis(name: str, lists: list[list[Any]]) -> str:
    if all(values == lists[0] for values in lists):
        return f"{name} ∈ {set_text(lists[0])}"
    return f"{name}: {max(map(len, lists))} values that follow the training rows"
