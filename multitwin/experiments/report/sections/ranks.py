"""The tests of whether models differ over the data sets."""

from collections.abc import Iterator
from typing import Any

from scipy import stats

from multitwin.experiments.comparison import Comparison
from multitwin.experiments.report.blocks import Block, Exhibit
from multitwin.experiments.report.figures.ranks import critical_difference_diagram
from multitwin.experiments.report.notation import p_text, score_title
from multitwin.experiments.report.study import Setting
from multitwin.experiments.report.tables import Entry, ReportTable, entries
from multitwin.experiments.scores import IN_WORDS


def tests(setting: Setting) -> Iterator[Block]:
    summary, comparison = setting.main, setting.main.comparison
    if comparison is None:
        yield "The rank tests need two data sets, and two distinct models scored on all of them."
        return
    basis = (
        f"{score_title(summary.metric)} is compared over {comparison.n_datasets} data sets, at "
        f"level {comparison.alpha:g}. {setting.protocol}"
    )
    yield f"The tests compare {IN_WORDS.get(summary.metric, summary.metric)}. {verdict(comparison)}"
    yield from summary.unranked_notes()
    if summary.control in summary.ranked:
        yield control_verdict(comparison, summary.control)
        yield Exhibit(
            "control",
            control_table(comparison, summary.control),
            f"{summary.control} against each other model: the data sets on which it wins, ties and "
            "loses, and two-sided p-values. The sign test splits ties evenly. Wilcoxon's "
            "signed-rank test is also given with Holm's adjustment for these comparisons, in bold "
            f"where it is significant. {basis}",
        )
    yield Exhibit(
        "friedman",
        _friedman_table(setting),
        "Friedman's test that all models are equally good, with Iman and Davenport's F, its "
        f"critical value and Nemenyi's critical difference (CD) at level {comparison.alpha:g}. "
        f"{setting.protocol}",
    )
    yield Exhibit(
        "ranks",
        rank_table(comparison),
        "Average ranks, where 1 is the best, and each model's record against the best-ranked one. "
        f"The p-values have Holm's adjustment for all pairs of models. {basis}",
        in_document=summary.control not in summary.ranked,  # A paper wants one set of p-values.
    )
    yield Exhibit(
        "critical-difference",
        critical_difference_diagram(comparison),
        f"Average ranks. A bar joins models that Nemenyi's test cannot tell apart. {basis}",
    )


def verdict(comparison: Comparison) -> str:
    differ = comparison.p_value < comparison.alpha
    return (
        f"{'The models differ' if differ else 'No difference is shown'} at level "
        f"{comparison.alpha:g} over {comparison.n_datasets} data sets: Friedman χ² = "
        f"{comparison.chi_square:.2f}, Iman–Davenport F = {_f_text(comparison)}, "
        f"p = {p_text(comparison.p_value)}. "
        f"Nemenyi's critical difference is {comparison.critical_difference:.3f}."
    )


def _f_text(comparison: Comparison) -> str:
    return f"{comparison.f_statistic:.2f}".replace("inf", "∞")


def control_verdict(comparison: Comparison, control: Any) -> str:
    table = comparison.against(control)
    differing = table[table["wilcoxon_holm"] < comparison.alpha]
    groups = {
        "better than": differing.index[differing["lead"] > 0],
        "worse than": differing.index[differing["lead"] < 0],
        "not shown to differ from": table.index.drop(differing.index),
    }
    findings = [f"{how} {', '.join(map(str, who))}" for how, who in groups.items() if len(who)]
    return f"By Wilcoxon's test with Holm's adjustment, {control} is {'; and '.join(findings)}."


def control_table(comparison: Comparison, control: Any) -> ReportTable:
    header = [f"{control} against", "Wins", "Ties", "Losses"]
    header += ["Sign test p", "Wilcoxon p", "Wilcoxon–Holm p"]
    rows = [
        [
            *entries([row.Index, row.wins, row.ties, row.losses]),
            *entries([p_text(row.sign), p_text(row.wilcoxon)]),
            Entry(p_text(row.wilcoxon_holm), bold=row.wilcoxon_holm < comparison.alpha),
        ]
        for row in comparison.against(control).itertuples()
    ]
    return ReportTable(entries(header), rows)


def _friedman_table(setting: Setting) -> ReportTable:
    header = ["Score", "Data sets", "Models", "χ²", "F", "Degrees of freedom", "Critical F"]
    rows = []
    for summary in setting.summaries:
        if (test := summary.comparison) is not None:
            degrees = test.degrees_of_freedom
            row = [score_title(summary.metric), test.n_datasets, len(test.average_ranks)]
            row += [f"{test.chi_square:.2f}", _f_text(test), ", ".join(map(str, degrees))]
            row += [f"{stats.f.isf(test.alpha, *degrees):.2f}", p_text(test.p_value)]
            rows.append(entries([*row, f"{test.critical_difference:.2f}"]))
    return ReportTable(entries([*header, "p", "CD"]), rows)


def rank_table(comparison: Comparison) -> ReportTable:
    """Each model's average rank, and how it fares against the best-ranked one."""
    ranks = comparison.average_ranks.sort_values(kind="stable")
    best = ranks.index[0]

    def against_best(model: Any) -> list[str]:
        if model == best:
            return ["", ""]
        counts = (comparison.wins, comparison.ties, comparison.losses)
        record = "/".join(str(count.loc[model, best]) for count in counts)
        return [record, p_text(comparison.wilcoxon_holm.loc[model, best])]

    header = ["Model", "Average rank", f"Wins/ties/losses against {best}"]
    header.append("Wilcoxon–Holm p, of all pairs")
    rows = [entries([model, f"{rank:.2f}", *against_best(model)]) for model, rank in ranks.items()]
    return ReportTable(entries(header), rows)
