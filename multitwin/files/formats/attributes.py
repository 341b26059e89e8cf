"""Weka's ARFF and KEEL's .dat, which declare their columns in nearly the same words.

SciPy's ARFF reader takes no KEEL header, sparse row, weight or text outside ASCII.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import attrs

from multitwin.files.formats.grid import Grid, NumberedRow
from multitwin.files.formats.java_dates import PatternColumn
from multitwin.files.formats.text import lines
from multitwin.files.limits import check_cells, check_shape
from multitwin.files.options import DATE_ORDERS
from multitwin.files.table import Column, Kind, Table, listed

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens a value only at its start, so that O'Hara needs none.
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
# A name may end in a percent sign.
_BEFORE_COMMENT_IN_HEADER = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<![\s}}])%)*+")
_VALUE = re.compile(rf""" *+({_QUOTED}|(?!['"])[^,\t]*+) *+(?:(\t*+,|\t)[ \t]*+|$)""")
_WORD = re.compile(rf"(?:{_QUOTED})(?![^\s,])|[^\s,]+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{([^{}'\",]*+)\}$")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*(?:\{{(.*)\}}|([a-zA-Z]+)(.*))")
_KINDS = dict.fromkeys(("numeric", "real", "integer"), Kind.NUMBER)
_KINDS |= {"string": Kind.TEXT, "date": Kind.DATE}
_MISSING = ("?", "<null>")

_Lines = Iterator[tuple[int, str]]


@attrs.frozen
class _Attribute:
    name: str
    kind: Kind
    allowed: tuple[str, ...] | None = None
    date_pattern: str = ""

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out: 0, which for a category is the first."""
        if self.allowed:
            return self.allowed[0]
        return "0" if self.kind is Kind.NUMBER else ""

    def build_column(self, grid: Grid, index: int) -> Column:
        # A bare ? is already empty, so one that is left was quoted, and is a value.
        fields = self.name, grid.cells[:, index], grid.row_numbers, self.kind, ("",)
        if self.date_pattern:
            return PatternColumn(*fields, pattern=self.date_pattern)
        column, known = Column(*fields), {"", *(self.allowed or ())}
        if self.allowed is not None and not (valid := column.map_cells(known.__contains__)).all():
            location = column.locate(int(valid.argmin()))
            raise ValueError(f"{location} is not among the declared values {listed(self.allowed)}")
        return column


def declares_attributes(text: str) -> bool:
    _, first = next(_content(text), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_attributes(text: str) -> Table:
    check_cells(text.count(",") + text.count("\n"))
    attributes, roles = _read_header(content := _content(text))
    rows = list(content)
    check_shape(len(rows), len(attributes))
    grid = Grid.from_rows(_rows(rows, attributes))
    names = {attribute.name for attribute in attributes}
    for role, members in roles.items():
        if unknown := sorted(set(members) - names):
            raise ValueError(f"{role} names {listed(unknown)}, which no @attribute declares")
    columns = [each.build_column(grid, index) for index, each in enumerate(attributes)]
    # For a file to predict that declares no pattern.
    patterns = (re.findall("[yMd]", attribute.date_pattern) for attribute in attributes)
    orders = {"".join(dict.fromkeys(letters)).lower() for letters in patterns} & {*DATE_ORDERS}
    return Table(
        columns,
        targets=roles.get("@output", ()),
        unused=frozenset(names - set(roles["@input"]) if roles.get("@input") else ()),
        weights=Column("weight", grid.cells[:, -1], grid.row_numbers),
        date_order=orders.pop() if len(orders) == 1 else None,
    )


def _content(text: str) -> _Lines:
    for number, line in enumerate(lines(text), start=1):
        if "%" in line:
            before = _BEFORE_COMMENT_IN_HEADER if line.lstrip()[0] == "@" else _BEFORE_COMMENT
            line = next(before.finditer(line))[0]
        if line := line.strip():
            yield number, line


def _read_header(content: _Lines) -> tuple[list[_Attribute], dict[str, tuple[str, ...]]]:
    attributes: list[_Attribute] = []
    roles: dict[str, tuple[str, ...]] = {}
    for number, line in content:
        keyword, *rest = line.split(maxsplit=1)
        if (keyword := keyword.lower()) == "@data":
            return attributes, roles
        if keyword == "@attribute":
            attributes.append(_read_attribute("".join(rest), number))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword.removesuffix("s")] = _listing("".join(rest), number)
        elif keyword != "@relation":
            raise ValueError(f"row {number}: expected @attribute or @data, not {line[:40]!r}")
    raise ValueError("it has no @data line")


def _read_attribute(declaration: str, number: int) -> _Attribute:
    if match := _ATTRIBUTE.match(declaration):
        name, values, kind, rest = match.groups()
        name = _unquote(name, number)
        if values is not None:
            return _Attribute(name, Kind.TEXT, _listing(values, number))
        if kind := _KINDS.get(kind.lower()):
            pattern = _unquote(rest.strip(), number) if kind is Kind.DATE else ""
            return _Attribute(name, kind, date_pattern=pattern)
    raise ValueError(
        f"row {number}: an attribute needs a name and then {{a, b}} or one of "
        f"{', '.join(_KINDS)}, not {declaration[:40]!r}"
    )


def _rows(rows: Sequence[tuple[int, str]], attributes: list[_Attribute]) -> Iterator[NumberedRow]:
    """Each row's values, and then its weight."""
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in rows:
        weight = "1"
        if line.endswith("}") and (match := _WEIGHT.search(line)):
            line, weight = line[: match.start()].rstrip().removesuffix(","), match[1]
        if line.startswith("{"):
            yield number, [*_sparse_row(line, number, omitted), weight]
        else:
            yield number, [*_dense_row(line, number, len(attributes)), weight]


def _dense_row(line: str, number: int, width: int) -> list[str]:
    """KEEL lets values hold spaces, and Weka parts them at any white space."""
    words = _split(line)
    if len(words) < width and len(spaced := _WORD.findall(line)) >= len(words):
        words = spaced
    values = _values(words, number)
    if len(values) < width or any(values[width:]):
        raise ValueError(f"row {number} has {len(values)} value(s) for {width} attribute(s)")
    return values[:width]


def _sparse_row(line: str, number: int, omitted: list[str]) -> list[str]:
    words = _WORD.findall(line[1:-1])
    indices = [int(word) if word.isdecimal() else -1 for word in words[::2]]
    is_rising = all(low < high for low, high in pairwise([-1, *indices, len(omitted)]))
    if not (line.endswith("}") and len(words) % 2 == 0 and is_rising):
        raise ValueError(
            f"row {number} is not {{index value, ...}}, with rising indices from 0 to "
            f"{len(omitted) - 1}"
        )
    values = omitted.copy()
    for index, value in zip(indices, _values(words[1::2], number), strict=True):
        values[index] = value
    return values


def _listing(text: str, number: int) -> tuple[str, ...]:
    """Names or values, parted by commas or else by spaces. A comma may end them."""
    words = _split(text) if "," in text else []
    return tuple(filter(None, _values(words or _WORD.findall(text), number)))


def _split(line: str) -> list[str]:
    """At commas and tabs. Empty if a quote is out of place for that."""
    words, position = [], 0
    while match := _VALUE.match(line, position):
        words.append(match[1].strip())
        if not match[2]:
            return words
        position = match.end()
    return []


def _values(words: Sequence[str], number: int) -> list[str]:
    return ["" if word in _MISSING else _unquote(word, number) for word in words]


def _unquote(value: str, number: int) -> str:
    if not value.startswith(("'", '"')):
        return value
    if not re.fullmatch(_QUOTED, value):
        raise ValueError(f"row {number} has a stray or unclosed quote")
    escapes = {"n": "\n", "r": "\r", "t": "\t"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:-1]).strip()
