"""What a report is made of, whether it becomes a page or a LaTeX document."""

import attrs
from matplotlib.figure import Figure

from multitwin.experiments.report.tables import ReportTable


@attrs.frozen
class Heading:
    text: str
    level: int = 3


@attrs.frozen(eq=False)
class Exhibit:
    """A table or figure that is also written to files of its own, for use in a paper."""

    name: str
    content: ReportTable | Figure
    caption: str
    in_document: bool = True
    """False for a detail that would only lengthen a paper."""


Block = str | Heading | ReportTable | Exhibit
