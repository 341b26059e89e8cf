"""Which parameters the searches chose, and how much the score depends on them."""

from collections import Counter
from collections.abc import Iterator
from itertools import batched
from typing import Any, NamedTuple

import pandas as pd

from multitwin.experiments.columns import PARAM_PREFIX
from multitwin.experiments.report.blocks import Block, Exhibit
from multitwin.experiments.report.figures.heat_maps import (
    ScoreGrid,
    heat_map,
    heat_panels,
    mean_grid,
)
from multitwin.experiments.report.notation import (
    Unit,
    are_powers_of_two,
    short_names,
    value_text,
    value_texts,
)
from multitwin.experiments.report.sections.scores import SCALE_NOTE
from multitwin.experiments.report.study import Setting
from multitwin.experiments.report.tables import ReportTable, entries
from multitwin.experiments.searches import is_number

_PANELS_A_PAGE = 12


class _Choice(NamedTuple):
    """One parameter's value on one split."""

    value: Any
    among: list[Any]

    @property
    def is_on_an_edge(self) -> bool:
        numbers = list(filter(is_number, self.among))
        return len(numbers) > 1 and self.value in (min(numbers), max(numbers))


def chosen(setting: Setting) -> Iterator[Block]:
    cells = setting.main.cells
    tuned = cells[cells["chosen"].map(bool).astype(bool)]
    if tuned.empty:
        return
    datasets = cells["dataset"].unique()
    columns = {model: _column(own, datasets) for model, own in tuned.groupby("model", sort=False)}
    rows = zip(["Parameters", *datasets], *columns.values(), strict=True)
    table = ReportTable(entries(["Data set", *columns]), list(map(entries, rows)), has_key=True)
    edges = "† marks the least or greatest value of the grid, beyond which a better one may lie."
    if not any(tuned["grid"]):
        edges = "These results do not record the grids, so no edge is marked."
    has_words = not all(is_number(value) for each in tuned["chosen"] for value in each.values())
    words = ", or the commonest choice where it is no number" if has_words else ""
    yield Exhibit(
        "parameters",
        table.upright("Model"),
        "The chosen parameters. Each split chooses its own, and this is the (lower) median of each"
        f"{words}. {edges} {setting.protocol}",
    )


def _column(cells: pd.DataFrame, datasets: Any) -> list[str]:
    """The names of one model's parameters, then their values on each data set."""
    splits = [
        (row.dataset, {k: _Choice(v, row.grid.get(k, [])) for k, v in row.chosen.items()})
        for row in cells.itertuples()
    ]
    every_value: dict[str, list[Any]] = {}
    for _, choices in splits:
        for name, choice in choices.items():
            every_value.setdefault(name, []).extend(choice.among or [choice.value])
    as_power = {name: are_powers_of_two(values) for name, values in every_value.items()}

    def text(name: str, choice: _Choice | None) -> str:
        if choice is None:
            return "–"
        return value_text(choice.value, as_power[name]) + ("†" if choice.is_on_an_edge else "")

    names = short_names(every_value)
    texts = [", ".join(names.values())]
    for dataset in datasets:
        typical = _typical([choices for own, choices in splits if own == dataset])
        texts.append(", ".join(text(name, typical.get(name)) for name in names))
    return texts


def _typical(splits: list[dict[str, _Choice]]) -> dict[str, _Choice]:
    """Numbers belong to parts, so they come from the splits that chose the commonest parts."""

    def parts(choices: dict[str, _Choice]) -> str:
        return repr({k: None if is_number(c.value) else c.value for k, c in choices.items()})

    if not splits:
        return {}
    [(commonest, _)] = Counter(map(parts, splits)).most_common(1)
    alike = [choices for choices in splits if parts(choices) == commonest]
    typical = {}
    for name in alike[0]:
        in_order = sorted(
            (choices[name] for choices in alike),
            key=lambda choice: choice.value if is_number(choice.value) else 0,
        )
        typical[name] = in_order[(len(in_order) - 1) // 2]
    return typical


def sensitivity(setting: Setting) -> Iterator[Block]:
    yield from _over_the_studys_axes(setting)
    cells = setting.main.cells
    mapped = cells[cells["sensitivity"].map(bool).astype(bool)]
    pages = (
        (model, page)
        for model, own in mapped.groupby("model", sort=False)
        for page in batched(own.itertuples(), _PANELS_A_PAGE, strict=False)
    )
    for number, (model, page) in enumerate(pages, start=1):
        yield _through_the_choice(f"sensitivity-search-{number}", model, page)


def _over_the_studys_axes(setting: Setting) -> Iterator[Block]:
    summary = setting.main
    params = summary.models.filter(regex=f"^{PARAM_PREFIX}")
    varied = [name for name in params if params[name].dropna().map(str).nunique() > 1]
    if len(varied) < 2 or params[varied[:2]].dropna().empty:
        return
    scores = mean_grid(summary.models, varied[1], varied[0], "score")
    yield Exhibit(
        "sensitivity",
        heat_map(ScoreGrid(scores, summary.standard_error), summary.unit.title),
        f"{summary.unit.title}: the mean over the data sets, and over the models that have both "
        f"parameters. {SCALE_NOTE} {setting.protocol}",
    )


def _through_the_choice(name: str, model: str, cells: tuple[Any, ...]) -> Exhibit:
    values = [value for cell in cells for value in cell.sensitivity["values"]]
    unit = Unit.of(pd.Series(values, name=cells[0].sensitivity["score"], dtype=float))
    panels = {}
    for cell in cells:
        points = cell.sensitivity["points"]
        x, y = points
        table = pd.DataFrame(points).assign(
            score=pd.Series(cell.sensitivity["values"], dtype=float)
        )
        grid = ScoreGrid(
            mean_grid(table, x, y, "score") * unit.factor, cell.sensitivity["error"] * unit.factor
        )
        panels[cell.dataset] = grid, [_tick(cell.chosen[axis], table[axis]) for axis in (y, x)]
    sentences = [
        f"The sensitivity of {model}: its cross-validated score at every pair of values, on the "
        "training rows of the first split.",
        "The star is the search's choice, at which any other parameters are held.",
    ]
    if str(cells[0].tuning).startswith("adaptive"):
        sentences.append("The search is adaptive, so it can miss the best square.")
    if None in values:
        sentences.append("Blank squares could not be fitted.")
    return Exhibit(name, heat_panels(panels, unit.title), " ".join([*sentences, SCALE_NOTE]))


def _tick(value: Any, values: pd.Series) -> str:
    distinct: list[Any] = values.unique().tolist()
    return value_texts(distinct)[distinct.index(value)]
