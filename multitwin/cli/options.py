"""The options that the commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DataFile = Annotated[
    Path,
    Argument(metavar="DATA", help="A CSV, TSV, xlsx, ARFF, KEEL, svmlight, .mat or Parquet file."),
]
Reading = dict[str, Any]
"""The reading options' values, as `multitwin.files.read_dataset` takes them."""


def _option(
    name: str, kind: Any, metavar: str | None, text: str, *flags: str, default: Any = None
) -> Parameter:
    option = Option(*flags, metavar=metavar, help=text, rich_help_panel="Reading files")
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


_READING = [
    _option("target", str, "COLUMN", "The labels; by default the last column."),
    _option("text", list[str], "COLUMN", "Take a column as categories. Repeat for more."),
    _option("ignore", list[str], "COLUMN", "Leave a column out. Repeat for more."),
    _option("keep", list[str], "COLUMN", "Use a column that looks like an ID. Repeat for more."),
    _option("encoding", str, "NAME", "The text encoding, such as cp1252.", default="utf-8"),
    _option("delimiter", str, "SIGN", "What separates the cells: a character, tab or space."),
    _option("header", bool, None, "Whether the table opens with names.", "--header/--no-header"),
    _option("decimal", str, "MARK", "The decimal mark: '.' or ','."),
    _option("date_order", str, "ORDER", "How to read 01/02/03: dmy, mdy or ymd."),
    _option("sheet", str, "NAME", "The sheet of a workbook with several."),
    _option("variable", list[str], "NAME", "A variable of a .mat file. Repeat for the labels."),
    _option("index_base", int, "0|1", "The index of an svmlight file's first feature."),
]


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    return _with_options(command, _READING)


def reads_results(command: Callable[..., None]) -> Callable[..., None]:
    """A study's table has known columns, so only the way in which it was saved can vary."""
    wanted = "encoding", "delimiter", "decimal", "sheet"
    return _with_options(command, [option for option in _READING if option.name in wanted])


def _with_options(command: Callable[..., None], options: list[Parameter]) -> Callable[..., None]:
    """Give a command reading options, whose values it gets as its parameter `reading`."""

    @wraps(command)
    def with_options(**values: Any) -> None:
        reading = {option.name: values.pop(option.name) for option in options}
        command(**values, reading=reading)

    own = [each for each in signature(command).parameters.values() if each.name != "reading"]
    # Typer reads both of these.
    vars(with_options)["__signature__"] = Signature([*own, *options])
    with_options.__annotations__ = {each.name: each.annotation for each in (*own, *options)}
    return with_options


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if output.is_dir():
        raise ValueError(f"--output {output} is a folder; name a file")
    if not output.parent.is_dir():
        raise ValueError(f"--output {output}: there is no folder {output.parent}")
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise ValueError(f"--output {output} would replace an input; choose another name")
