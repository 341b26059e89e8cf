"""`multitwin list`."""

import inspect
from typing import TYPE_CHECKING

from multitwin.cli.terminal import printable
from multitwin.errors import PluginError

if TYPE_CHECKING:
    from rich.text import Text

    from multitwin.registry import Record


def list_parts() -> None:
    """Show the strategies, learners, solvers, kernels and presets, and any that are broken."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from multitwin import registry

    for kind in filter(registry.records, [*registry.CONTRACTS, "preset", "observer"]):
        # Equal widths line up the tables.
        columns = (
            Column(kind, width=16, overflow="fold", style="bold"),
            Column("distribution", width=18, overflow="fold"),
            Column("summary and parameters", ratio=1, overflow="fold"),
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, expand=True, pad_edge=False, padding=0)
        for record in registry.records(kind):
            cells = record.name, f"{record.distribution} {record.version}"
            table.add_row(*(Text(printable(cell)) for cell in cells), _description(record))
        Console().print(table)


def _description(record: Record) -> Text:
    from rich.text import Text

    from multitwin import registry

    try:
        part = registry.find(record.kind, record.name).load()
    except PluginError as error:
        return Text(f"Broken. {printable(error)}", "red")
    if record.kind == "preset":
        summary, parameters = f"{part.strategy} + {part.learner}", part.parameters
    else:
        summary = inspect.cleandoc(part.__doc__ or "").partition("\n\n")[0].replace("\n", " ")
        parameters = {} if record.kind == "observer" else part().parameters()
    settings = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
    lines = Text(printable(summary)), Text(printable(settings), "dim")
    return Text("\n").join(filter(None, lines))
