"""Text as LaTeX must get it, so that any name is printed as it is."""

import re
import unicodedata

from multitwin.experiments.report.notation import SUPERSCRIPTS

_FROM_SUPERSCRIPTS = str.maketrans({raised: plain for plain, raised in SUPERSCRIPTS.items()})
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
"""The letters for which TeX has a command."""


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return rf"$\{name.lower() if letter.islower() else name.capitalize()}$"


_COMMANDS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # At the start of a row, the line break before it would take these as its arguments.
    **{character: "{" + character + "}" for character in "[*"},
    **{letter: _greek(letter) for letter in _GREEK},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # Greek, with Latin shapes.
    "ς": r"$\varsigma$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "∞": r"$\infty$",
    "∈": r"$\in$",
    "†": r"\,\dag{}",  # Raised, it would read as part of an exponent.
    "…": r"\ldots{}",
}
_PIECES = re.compile(
    rf"(?P<raised>[{''.join(SUPERSCRIPTS.values())}]+)"
    r"|(?P<minus>(?<![^ ])-(?=\d))"
    r"|(?P<doubled>[-,'])(?=(?P=doubled))"
    r"|."
)


def latex_text(line: str) -> str:
    def piece(match: re.Match[str]) -> str:
        if match["raised"]:
            return f"$^{{{match[0].translate(_FROM_SUPERSCRIPTS)}}}$"
        if match["doubled"]:  # TeX would join the two into one dash or quotation mark.
            return match[0] + "{}"
        return _COMMANDS["−"] if match["minus"] else _COMMANDS.get(match[0], match[0])

    text = _PIECES.sub(piece, unicodedata.normalize("NFC", line))
    return text.replace(r" $\times$ 10", r"~$\times$~10")  # A number stays on one line.
