"""A study as files: a page, a LaTeX document, and each table and figure by itself."""

import io
from collections.abc import Iterable
from typing import Any

import matplotlib

from multitwin.experiments.report import sections
from multitwin.experiments.report.blocks import Exhibit
from multitwin.experiments.report.document import render_document
from multitwin.experiments.report.page import render_page
from multitwin.experiments.report.sections.record import record
from multitwin.experiments.report.sections.scores import file_stem
from multitwin.experiments.report.study import Study
from multitwin.experiments.report.tables import ReportTable
from multitwin.experiments.results import as_csv

# Names must not reach a TeX engine, and publishers refuse the default Type 3 fonts.
_STYLE: Any = {"text.usetex": False, "text.parse_math": True, "pdf.fonttype": 42, "font.size": 9}


def sure_names(metrics: Iterable[str] = ()) -> list[str]:
    """Files that a report will have, so that a command can look for a clash before it trains."""
    tables = [file_stem(name) + suffix for name in metrics for suffix in (".md", ".tex", ".csv")]
    return ["results.csv", "report.html", "experiments.tex", *tables]


def render_report(study: Study, title: str) -> dict[str, bytes]:
    """Each file's name and content, but for results.csv."""
    files = {
        f"{file_stem(summary.metric)}{setting.suffix}.csv": as_csv(summary.long_form())
        for setting in study.settings
        for summary in setting.summaries
    }
    with matplotlib.rc_context(_STYLE):
        blocks = list(sections.every_block(study))
        for block in blocks:
            if isinstance(block, Exhibit):
                files |= {f"{block.name}.{end}": content for end, content in _formats(block)}
        files["experiments.tex"] = render_document(title, blocks).encode()
        files["report.html"] = render_page(title, [*blocks, *record(study.results)]).encode()
    return files


def _formats(exhibit: Exhibit) -> list[tuple[str, bytes]]:
    content = exhibit.content
    if isinstance(content, ReportTable):
        return [("md", content.markdown().encode()), ("tex", content.latex().encode())]
    pdf, png = io.BytesIO(), io.BytesIO()
    content.savefig(png, format="png", dpi=200)
    content.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
    content.savefig(pdf, format="pdf")
    return [("pdf", pdf.getvalue()), ("png", png.getvalue())]
