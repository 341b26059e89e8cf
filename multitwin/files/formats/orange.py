"""Orange's types and roles of columns: two rows below the names, or a prefix of each name."""

import re
from collections import Counter

import attrs

from multitwin.files.numbers import is_numeric
from multitwin.files.table import ORANGE_PREFIX, Cells, Kind, Table

_STRING = ("string", "s", "text")
_KINDS = {
    **dict.fromkeys(("continuous", "c", "numeric", "n"), Kind.NUMBER),
    **dict.fromkeys(("discrete", "d", "categorical", *_STRING), Kind.TEXT),
    **dict.fromkeys(("time", "t", ""), None),
}
_ROLES = {
    spelling: role for role in ("class", "meta", "ignore", "weight") for spelling in (role, role[0])
}


def declaring_rows(cells: Cells) -> int:
    """How many of these opening rows are Orange's. Data may hold its words too, so seek proof."""
    if len(cells) < 2:
        return 0
    types, roles = cells[:2].tolist()
    # A type may also be the list of a column's values, with spaces between them.
    if not all(cell in _KINDS or " " in cell for cell in types):
        return 0
    words = [word for cell in roles for word in cell.split() if "=" not in word]
    are_roles = all(word in _ROLES for word in words)
    names_a_role = are_roles and any(len(word) > 1 for word in words)
    stands_over_numbers = any(
        _KINDS.get(kind) is Kind.NUMBER and is_numeric(Counter(column.tolist()))
        for kind, column in zip(types, cells[1:].T, strict=True)
    )
    all_spelled_out = len(types) > 1 and all(len(cell) > 1 and cell in _KINDS for cell in types)
    if not (names_a_role or stands_over_numbers or all_spelled_out):
        return 0
    return 2 if are_roles and (names_a_role or "" in roles) else 1


def apply_declarations(table: Table, rows: Cells) -> Table:
    """The table with its types and roles. Orange learns from no column of strings."""
    if not len(rows) and not any(map(ORANGE_PREFIX.match, table.names)):
        return table
    members: dict[str, list[str]] = {role: [] for role in _ROLES.values()}
    columns = []
    for column, cells in zip(table.columns, rows.T.tolist(), strict=True):
        name = column.name if cells else ORANGE_PREFIX.sub("", column.name)
        prefix = column.name.removesuffix(name)
        flags = re.sub("[^A-Z]", "", prefix).lower(), re.sub("[^a-z]", "", prefix)
        kind, words, *_ = (*cells, "") if cells else flags
        columns.append(attrs.evolve(column, name=name, kind=_KINDS.get(kind, Kind.TEXT)))
        for word in ["meta"] if kind in _STRING and not words else words.split():
            if word in _ROLES:
                members[_ROLES[word]].append(name)
    targets, weights = members["class"], members["weight"]
    if len(weights) > 1:
        raise ValueError(f"it declares {len(weights)} columns of weights")
    source = f"{len(rows)} row(s) below the header" if len(rows) else "the prefixes before #"
    return attrs.evolve(
        table,
        columns=[column for column in columns if column.name not in weights],
        notes=(*table.notes, f"took {source} for Orange's types and roles"),
        targets=tuple(targets),
        unused=frozenset(members["meta"] + members["ignore"] + targets),
        weights=next((column for column in columns if column.name in weights), None),
    )
