"""What went wrong, and what it takes to get the same figures again. It is for the page alone."""

from collections.abc import Iterator

import pandas as pd

from multitwin.experiments.report.blocks import Block, Heading
from multitwin.experiments.report.tables import ReportTable, entries

_MESSAGES = {"error": "Failures", "score_errors": "Scores that failed", "warnings": "Warnings"}


def record(results: pd.DataFrame) -> Iterator[Block]:
    for column, heading in _MESSAGES.items():
        counts = results.groupby(["dataset", "model", column], sort=False).size()
        if not counts.empty:
            rows = [entries([*key, count]) for key, count in counts.items()]
            yield Heading(heading, 2)
            yield ReportTable(entries(["Data set", "Model", "Message", "Cells"]), rows, prose=True)
    versions = {item for cell in results["versions"].dropna() for item in cell.split(", ")}
    yield Heading("Provenance", 2)
    yield f"Seed: {', '.join(map(str, results['seed'].unique()))}."
    yield f"Versions: {', '.join(sorted(versions))}."
