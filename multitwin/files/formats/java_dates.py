"""ARFF date attributes, whose patterns are those of Java's SimpleDateFormat."""

import re
from functools import cached_property

import attrs
import numpy as np

from multitwin.files.dates import Dates, in_utc
from multitwin.files.table import Column

_TOKEN = re.compile(r"([a-zA-Z])\1*|'((?:[^']|'')++)'|''|.", re.DOTALL)
# Runs of a pattern letter that are not listed mean the same as the single letter.
_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"E": "%a", "EEEE": "%A", "z": "%Z", "Z": "%z", "X": "%z"},
}
_TEXT_FIELDS = dict.fromkeys(("%a", "%A", "%b", "%B", "%p"), "[a-zA-Z]++")
_TEXT_FIELDS |= {"%Z": "[A-Z]++", "%z": r"Z|[+-]\d\d:?\d\d"}


@attrs.frozen(eq=False, kw_only=True)
class PatternColumn(Column):
    """The cells keep their spelling, for models that use them as labels, text or numbers."""

    pattern: str

    @cached_property
    def stored_dates(self) -> Dates:
        regex, directives = self._translate_pattern()
        codes, spellings = self.distinct
        # strptime would split adjacent numbers at any width, so it gets separated fields.
        fields = [" ".join(m.groups()) if (m := regex.fullmatch(s)) else "?" for s in spellings]
        if not {"%Y", "%y"} & set(directives):  # 2000 is a leap year, so February 29 parses.
            fields, directives = [f"{each} 2000" for each in fields], [*directives, "%Y"]
        dates = in_utc(fields, " ".join(directives))[codes]
        if (is_invalid := np.isnat(dates) & (self.cells != "")).any():
            location = self.locate(int(is_invalid.argmax()))
            raise ValueError(f"{location} is not a date in the declared pattern {self.pattern!r}")
        return dates

    def _translate_pattern(self) -> tuple[re.Pattern[str], list[str]]:
        """Return a regex with a group for each field, and the fields' strptime directives."""
        parts, directives = [], []
        for token in _TOKEN.finditer(self.pattern):
            if not token[1]:
                parts.append(re.escape((token[2] or token[0]).replace("''", "'")))
                continue
            directives.append(_DIRECTIVES.get(token[0]) or _DIRECTIVES.get(token[1], ""))
            is_adjacent = self.pattern[token.end() : token.end() + 1].isalpha()
            digits = rf"\d{{1,{len(token[0])}}}+" if is_adjacent and token[0][1:] else r"\d++"
            parts.append(f"({_TEXT_FIELDS.get(directives[-1], digits)})")
        # In yyyy-mm-dd, a common mistake, mm is the minute.
        lacks_month = {"%d", "%M"} <= set(directives) and not re.search("[MHh]", self.pattern)
        if lacks_month or not 0 < len(directives) == len(set(directives) - {""}):
            raise ValueError(
                f"column {self.name!r} has the unsupported date pattern {self.pattern!r}; use each "
                "of y, M (month), d, D, E, H, h, m (minute), s, S, a, z, Z and X at most once"
            )
        return re.compile("".join(parts)), directives
