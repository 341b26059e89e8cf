"""What a report says, section by section."""

from collections.abc import Iterable, Iterator

import attrs

from multitwin.experiments.report.blocks import Block, Exhibit, Heading
from multitwin.experiments.report.sections import noise, parameters, ranks, scores, setup, times
from multitwin.experiments.report.study import Setting, Study


def every_block(study: Study) -> Iterator[Block]:
    """The first noise setting has the main results, and the others come last."""
    yield from setup.setup(study)
    for setting in study.settings[:1]:
        yield from _results(setting, is_main=True)
    yield from _under(Heading("Noise", 2), noise.across_levels(study))
    yield from _under(Heading("Time against rows", 2), times.against_rows(study))
    for setting in study.settings[1:]:
        yield from _results(setting, is_main=False)


def _results(setting: Setting, *, is_main: bool) -> Iterator[Block]:
    yield Heading(f"Results with {setting.name}" if setting.noise else "Results", 2)
    sections = {
        "Scores": scores.tables,
        "Strategy × learner": scores.compositions,
        "Statistical tests": ranks.tests,
        "Parameters": parameters.chosen,
        "Sensitivity": parameters.sensitivity,
        "Training time": times.by_model,
    }
    for title, section in sections.items():
        matters = is_main or section in (scores.tables, ranks.tests)
        for block in _under(Heading(title), section(setting)):
            if isinstance(block, Exhibit):
                name, in_document = block.name + setting.suffix, block.in_document and matters
                block = attrs.evolve(block, name=name, in_document=in_document)
            yield block


def _under(heading: Heading, blocks: Iterable[Block]) -> list[Block]:
    """A section with nothing to say has no heading."""
    content = list(blocks)
    return [heading, *content] if content else []
