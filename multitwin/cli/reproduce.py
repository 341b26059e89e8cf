"""`multitwin reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from multitwin.cli.ablate import Jobs, Scheduler, Seed
from multitwin.cli.notes import load_aloud
from multitwin.cli.options import Reading, reads_files


class PaperName(StrEnum):
    du2021 = "du2021"
    tomar2015 = "tomar2015"


class PaperKernel(StrEnum):
    linear = "linear"
    rbf = "rbf"


@reads_files
def reproduce(
    paper: Annotated[PaperName, Argument(help="Whose comparison to run.")],
    data: Annotated[Path, Option(help="A folder of data files, such as iris.csv.")],
    out: Annotated[
        Path | None, Option(help="The folder to write.", show_default="reproduce-PAPER")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="One split, three folds and a coarse grid.")
    ] = False,
    kernel: Annotated[
        PaperKernel | None, Option(help="Only this kernel.", show_default="both")
    ] = None,
    repeats: Annotated[int | None, Option(min=1, help="Splits.", show_default="10")] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Run a paper's comparison of models, and print our figures beside the published ones."""
    import attrs

    from multitwin.experiments.papers import protocol
    from multitwin.experiments.papers import reproduce as runner
    from multitwin.experiments.papers.catalogue import PAPERS

    effort = protocol.QUICK if quick else protocol.FULL
    out = out or Path(f"reproduce-{paper}{'-quick' if quick else ''}")
    text = runner.reproduce(
        PAPERS[paper],
        data,
        out,
        attrs.evolve(effort, repeats=repeats or effort.repeats),
        [each.value for each in ([kernel] if kernel else PaperKernel)],
        load=lambda path: load_aloud(path, reading),
        random_state=seed,
        n_jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(f"{text}\nWrote {out / 'comparison.md'}, and a report for each kernel beside it.")
