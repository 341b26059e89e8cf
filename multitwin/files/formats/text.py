"""From bytes to lines of text."""

import re
from collections.abc import Iterator

from multitwin.files.table import composed

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ENCODING_ADVICE = (
    "pass its encoding, such as --encoding cp1252 or --encoding utf-16, or, if it is a binary "
    "file, save the data as .csv"
)


def decoded(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding} text; {_ENCODING_ADVICE}") from None
    except LookupError:
        raise ValueError(f"{encoding!r} is not a text encoding") from None
    if "\0" in text:
        raise ValueError(f"it holds NUL bytes; {_ENCODING_ADVICE}")
    # Joined files have a byte order mark at each joint.
    return composed(text.replace("\ufeff", ""))


def lines(text: str) -> Iterator[str]:
    """Yield lines with their ends, without a second copy of the text."""
    return map(re.Match.group, _LINE.finditer(text))
