"""One table of text, written as Markdown, LaTeX or HTML, each with its own escaping."""

import html
import math
import re
from collections.abc import Iterable, Iterator

import attrs
import pandas as pd

from multitwin.experiments.report.latex import latex_text
from multitwin.runtime.threads import spans

# An underscore inside a word is plain text in CommonMark, and names such as c_rest are common.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")
_MOST_MODELS_ACROSS = 7


def one_line(text: object) -> str:
    """The text with line breaks and control characters as single spaces."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text)).strip()


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))


@attrs.frozen
class Entry:
    text: str
    bold: bool = False

    def markdown(self) -> str:
        return f"**{markdown_text(self.text)}**" if self.bold else markdown_text(self.text)

    def latex(self) -> str:
        text = latex_text(one_line(self.text))
        if not self.bold:
            return text
        return rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"

    def html(self) -> str:
        return f"<b>{html.escape(self.text)}</b>" if self.bold else html.escape(self.text)


def entries(texts: Iterable[object]) -> list[Entry]:
    return [Entry(str(text)) for text in texts]


def with_best_in_bold(name: object, merits: pd.Series, texts: Iterable[str]) -> list[Entry]:
    """A row. Whatever reads the same as the entry with the greatest merit is in bold too."""
    pairs, top = list(zip(merits, texts, strict=True)), merits.max()
    best = {text for merit, text in pairs if math.isclose(merit, top)}
    return [Entry(str(name)), *(Entry(text, bold=text in best) for _, text in pairs)]


@attrs.frozen
class ReportTable:
    """A header and rows. The first column holds names, and the others figures unless `prose`."""

    header: list[Entry]
    rows: list[list[Entry]]
    prose: bool = False
    footer: int = 0
    """How many of the last rows sum up the others."""
    has_key: bool = False
    """Whether the first row says what the others hold."""

    def upright(self, corner: str) -> ReportTable:
        """Transposed, if it has too many columns for a page and fewer rows than that."""
        if len(self.header) - 1 <= max(len(self.rows), _MOST_MODELS_ACROSS):
            return self
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return ReportTable([Entry(corner), *header[1:]], rows)

    def pieces(self, most_rows: int, most_columns: int) -> Iterator[ReportTable]:
        """Tables of about equal size, each with the header and the names."""
        for rows in _even_slices(len(self.rows), most_rows):
            footer = self.footer if rows.stop >= len(self.rows) else 0
            for columns in _even_slices(len(self.header) - 1, most_columns):
                header, *body = ([r[0], *r[1:][columns]] for r in [self.header, *self.rows[rows]])
                yield ReportTable(header, body, self.prose, footer, self.has_key and not rows.start)

    def text(self) -> str:
        """Aligned columns, for a terminal."""
        lines = [[one_line(entry.text) for entry in row] for row in [self.header, *self.rows]]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]) + "\n"
            for name, *cells in lines
        )

    def markdown(self) -> str:
        lines = [[entry.markdown() for entry in row] for row in [self.header, *self.rows]]
        lines.insert(1, [":--", *[":--" if self.prose else "--:"] * (len(self.header) - 1)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        """A `tabular` for the booktabs package."""
        header, *rows = (
            " & ".join(entry.latex() for entry in row) + r" \\" for row in [self.header, *self.rows]
        )
        if self.footer:
            rows.insert(-self.footer, r"\midrule")
        if self.has_key:
            rows.insert(1, r"\midrule")
        column = r"p{0.7\linewidth}" if self.prose else "r"
        alignment = "l" + column * (len(self.header) - 1)
        body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])

    def html(self) -> str:
        def line(row: list[Entry], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{entry.html()}</{tag}>' for entry in row)}</tr>\n"

        rows = [line(row, "td") for row in self.rows]
        if self.has_key:
            rows[0] = line(self.rows[0], "th")
        above = len(rows) - self.footer
        return (
            f'<div class="{"prose" if self.prose else "figures"}"><table>\n'
            f"<thead>{line(self.header, 'th')}</thead>\n<tbody>{''.join(rows[:above])}</tbody>"
            f"<tfoot>{''.join(rows[above:])}</tfoot></table></div>"
        )


def _even_slices(length: int, most: int) -> list[slice]:
    return spans(length, math.ceil(length / math.ceil(length / most)))
