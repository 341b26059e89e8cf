"""experiments.tex: the tables and figures with their captions, in a document that compiles."""

import re
from collections.abc import Iterator
from itertools import pairwise

from matplotlib.figure import Figure

from multitwin.experiments.report.blocks import Block, Exhibit, Heading
from multitwin.experiments.report.latex import latex_text
from multitwin.experiments.report.tables import ReportTable, one_line

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=1in]{geometry}
\usepackage{booktabs, float, graphicx}
% Shrinks a table that is wider than the text.
\newcommand{\fittable}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
% Each table and figure stays under its heading. Without these two lines, they float.
\floatplacement{table}{H}
\floatplacement{figure}{H}
\setlength{\belowcaptionskip}{4pt}
\setlength{\emergencystretch}{4em}
"""
_LEVELS = {1: "section", 2: "subsection", 3: "subsubsection"}
_TEXT_INCHES = 6.5
_MOST_ROWS, _MOST_COLUMNS = 40, 8
"""Of a table that fits a page and can still be read. A larger one is continued."""


def render_document(title: str, blocks: list[Block]) -> str:
    body = "\n\n".join(_paragraphs([Heading(title, 1), *_for_a_paper(blocks)]))
    return f"{_PREAMBLE}{_stand_ins(body)}\n\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def _text(text: str) -> str:
    return latex_text(one_line(text))


def _for_a_paper(blocks: list[Block]) -> Iterator[Block]:
    """Less the details, and the headings that then have nothing under them."""
    kept = [block for block in blocks if not isinstance(block, Exhibit) or block.in_document]
    for block, following in pairwise([*kept, Heading("", 1)]):
        match block, following:
            case Heading(), Heading() if following.level <= block.level:
                continue
        yield block


def _paragraphs(blocks: list[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield _text(block)
        elif isinstance(block, Heading):
            yield rf"\{_LEVELS[block.level]}{{{_text(block.text)}}}"
        elif isinstance(block, Exhibit):
            yield from _floats(block)


def _floats(exhibit: Exhibit) -> Iterator[str]:
    content, caption = exhibit.content, rf"\caption{{{_text(exhibit.caption)}}}"
    label = re.sub(r"[^\w.-]", "", exhibit.name.encode("ascii", "backslashreplace").decode())
    if isinstance(content, Figure):
        share = min(1.0, content.get_figwidth() / _TEXT_INCHES)
        size = rf"width={share:.2f}\linewidth, height=0.8\textheight, keepaspectratio"
        image = rf"\includegraphics[{size}]{{{exhibit.name}.pdf}}"
        yield _float("figure", image, caption, rf"\label{{fig:{label}}}")
        return
    first, *others = content.pieces(_MOST_ROWS, _MOST_COLUMNS)
    yield _float("table", caption, rf"\label{{tab:{label}}}", _fitted(first))
    for piece in others:
        yield _float("table", rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}", _fitted(piece))


def _fitted(table: ReportTable) -> str:
    return f"\\fittable{{%\n{table.latex().rstrip()}}}"


def _float(kind: str, *lines: str) -> str:
    return "\n".join([rf"\begin{{{kind}}}", r"\centering", *lines, rf"\end{{{kind}}}"])


def _stand_ins(body: str) -> str:
    """pdfLaTeX stops at a letter that it has no font for, so it prints that letter's number."""
    letters = sorted(set(re.findall(r"[^\x00-\x7f–]", body)))
    if not letters:
        return ""
    lines = [
        rf"\ifcsname u8:\detokenize{{{letter}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(letter):04X}}}{{[U+{ord(letter):04X}]}}\fi"
        for letter in letters
    ]
    return "\n".join([r"\ifdefined\DeclareUnicodeCharacter", *lines, r"\fi", ""])
