"""Each score, by data set and model."""

import re
from collections.abc import Iterator

from multitwin.experiments.report.blocks import Block, Exhibit
from multitwin.experiments.report.figures.heat_maps import ScoreGrid, heat_map, mean_grid
from multitwin.experiments.report.study import Setting
from multitwin.experiments.report.summary import Summary
from multitwin.experiments.scores import BY_CLASS, LOG_LOSS

SCALE_NOTE = "The colour scale is widened where the scores differ by little."


def file_stem(metric: str) -> str:
    """A prefix and percent-encoding keep any score's files apart from the others."""
    return "score-" + re.sub(r"\W", lambda match: f"%{ord(match[0]):02x}", metric)


def tables(setting: Setting) -> Iterator[Block]:
    for summary in setting.summaries:
        has_spread = summary.std.notna().any(axis=None)
        spread = ": mean ± sample standard deviation over the splits" if has_spread else ""
        sentences = [
            f"{summary.unit.title} on the test rows{spread}, with the best in bold.",
            *_definition(summary),
            setting.protocol,
        ]
        yield Exhibit(file_stem(summary.metric), summary.score_table(), " ".join(sentences))


def _definition(summary: Summary) -> Iterator[str]:
    classes = summary.cells["dataset_classes"].dropna()
    if summary.metric == "gmean":
        yield "It is the square root of recall times specificity."
    if summary.metric in BY_CLASS and (classes == 2).any():
        yield "With two classes it is that of the positive one."
    if summary.metric in BY_CLASS and (classes > 2).any():
        yield "With more than two it is the mean over the classes, each against the rest."
    if summary.metric == LOG_LOSS and len(classes):
        yield "A model with no probabilities of its own is calibrated on the training rows."


def compositions(setting: Setting) -> Iterator[Block]:
    summary = setting.main
    composed = summary.models[summary.models["preset"].isna()].dropna(subset="strategy")
    if len(composed.drop_duplicates(["strategy", "learner"])) < 2:
        return
    for number, (kernel, models) in enumerate(composed.groupby("kernel", sort=False), start=1):
        grid = ScoreGrid(mean_grid(models, "learner", "strategy", "score"), summary.standard_error)
        yield Exhibit(
            "heat-map" if number == 1 else f"heat-map-{number}",
            heat_map(grid, summary.unit.title),
            f"{summary.unit.title} with the {kernel} kernel: the mean over the data sets, and over "
            f"any solvers and parameters that vary. {SCALE_NOTE} {setting.protocol}",
            in_document=min(grid.table.shape) > 1,  # One row only repeats a table's means.
        )
