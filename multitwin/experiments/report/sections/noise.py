"""How the scores fall as the noise grows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from multitwin.experiments.report.blocks import Block, Exhibit
from multitwin.experiments.report.figures.curves import noise_curve
from multitwin.experiments.report.study import Setting, Study, noise_text
from multitwin.experiments.report.tables import ReportTable, entries, with_best_in_bold

_AXES = {
    "label_noise": "Share of wrong training labels",
    "class_noise": "Share of wrong training labels, by class",
    "feature_noise": "Feature noise, in standard deviations",
}


def across_levels(study: Study) -> Iterator[Block]:
    if len(study.settings) < 2:
        return
    title, first = study.units[0].title, study.settings[0]
    everywhere = [each.main.mean.index for each in study.settings]
    shared = [name for name in everywhere[0] if all(name in names for names in everywhere)]
    if not shared:
        return
    means = {each: each.main.mean.loc[shared].mean(skipna=False) for each in study.settings}
    about = (
        f"{title} on the test rows: the mean over {len(shared)} data set{'s' * (len(shared) > 1)}. "
        f"Test labels are never changed. {first.procedure}"
    )
    has_ranks = first.main.comparison is not None
    ranks = " Average ranks are in brackets." if has_ranks else ""
    yield Exhibit(
        "noise",
        _table(means, study.cells["model"].unique()),
        f"Scores as noise grows, with the best in bold.{ranks} {about}",
    )
    for kind, axis in _AXES.items():
        if line := _varying(kind, study.settings):
            absent = "none" if kind == "class_noise" else 0.0
            scores = pd.DataFrame({each.noise.get(kind, absent): means[each] for each in line}).T
            scores = scores if kind == "class_noise" else scores.sort_index()
            fixed = " and ".join(noise_text(*each) for each in _others(kind, line[-1]))
            beside = f", with {fixed}" if fixed else ""
            yield Exhibit(
                f"noise-{kind}",
                noise_curve(scores, study.control, axis, title),
                f"Scores against {kind.replace('_', ' ')}{beside}. {about}",
            )


def _others(kind: str, setting: Setting) -> tuple[tuple[str, object], ...]:
    return tuple(each for each in setting.noise.items() if each[0] != kind)


def _varying(kind: str, settings: list[Setting]) -> list[Setting]:
    """The first settings that differ in this kind of noise alone."""
    lines: dict[object, list[Setting]] = {}
    for setting in settings:
        lines.setdefault(_others(kind, setting), []).append(setting)
    return next((line for line in lines.values() if len(line) > 1), [])


def _table(by_setting: dict[Setting, pd.Series], models: Any) -> ReportTable:
    rows = []
    for setting, scores in by_setting.items():
        summary, means = setting.main, scores.reindex(models)
        ranks = {} if summary.comparison is None else summary.comparison.average_ranks
        texts = [
            summary.unit.text(mean) + (f" ({ranks[model]:.2f})" if model in ranks else "")
            for model, mean in means.items()
        ]
        rows.append(with_best_in_bold(setting.name or "none", means, texts))
    return ReportTable(entries(["Noise", *models]), rows).upright("Model")
