"""An HTML page that needs no other file: its style is inline and its figures are embedded."""

import base64
import html
import io

from matplotlib.figure import Figure

from multitwin.experiments.report.blocks import Block, Heading
from multitwin.experiments.report.tables import ReportTable

_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.7rem; }
h2 { font-size: 1.3rem; margin-top: 2.5rem; border-bottom: 1px solid #ccc; }
h3 { font-size: 1.05rem; margin: 2rem 0 .3rem; }
p { margin: .4rem 0; color: #444; }
figure { margin: 1.6rem 0; }
figcaption { font-size: .9rem; color: #444; }
div { overflow-x: auto; margin: .8rem 0; }
img { max-width: 100%; margin: .5rem 1rem .5rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
        border-top: 2px solid #222; border-bottom: 2px solid #222; }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top; }
th { border-bottom: 1px solid #222; }
tfoot tr:first-child { border-top: 1px solid #222; }
tbody tr:nth-child(even) { background: #f3f6f9; }
.figures td { white-space: nowrap; }
.figures :is(th, td):not(:first-child) { text-align: right; }
</style>
"""


def render_page(title: str, blocks: list[Block]) -> str:
    body = "\n".join(_render(block) for block in [Heading(title, 1), *blocks])
    return f"{_HEAD}<title>{html.escape(title)}</title>\n{body}\n</html>\n"


def _render(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>"
    if isinstance(block, Heading):
        return f"<h{block.level}>{html.escape(block.text)}</h{block.level}>"
    if isinstance(block, ReportTable):
        return block.html()
    caption = f"<figcaption>{html.escape(block.caption)}</figcaption>"
    if isinstance(block.content, ReportTable):
        return f"<figure>{caption}\n{block.content.html()}</figure>"
    return f"<figure>{_image(block.content, block.name)}\n{caption}</figure>"


def _image(figure: Figure, description: str) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="{source}">'
