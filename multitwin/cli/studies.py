"""What the commands that write a report share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from multitwin.errors import unknown

if TYPE_CHECKING:
    from multitwin.experiments.report.study import Study

Control = Annotated[
    str | None, Option(metavar="NAME", help="Compare this model with every other one.")
]
Title = Annotated[str, Option(help="The report's title.")]


def assignment(text: str, names: Iterable[str], what: str) -> tuple[str, str]:
    """Split NAME=VALUE after one of `names`, since both sides may hold more equals signs."""
    names = sorted(names, key=len, reverse=True)
    for name in names:
        if text.startswith(f"{name}="):
            return name, text.removeprefix(f"{name}=")
    raise ValueError(unknown(what, text.rpartition("=")[0] or text, names))


def show(study: Study, folder: Path) -> None:
    typer.echo(
        "\n".join([*_findings(study), f"Wrote {folder / 'report.html'} and experiments.tex"])
    )


def _findings(study: Study) -> Iterator[str]:
    from multitwin.experiments.report.sections.ranks import control_table, verdict
    from multitwin.experiments.report.tables import one_line

    for setting in study.settings:
        summary = setting.main
        yield one_line(", ".join(filter(None, [summary.unit.title, setting.name]))) + "\n"
        yield summary.score_table().text()
        if summary.comparison is not None:
            yield verdict(summary.comparison) + "\n"
            if summary.control in summary.ranked:
                yield control_table(summary.comparison, summary.control).text()
        yield from (one_line(note) + "\n" for note in summary.unranked_notes())
