"""Users' names in figures: short enough to leave room, and in a font that has their letters."""

import textwrap
from collections.abc import Iterable

from matplotlib import font_manager

USUAL_FONT = "DejaVu Sans"
LINE_LETTERS, MOST_LINES = 26, 2


def fonts_and_labels(names: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """A name that no installed font can draw, or that is cut short like another, gets a number."""
    lines = {
        name: "\n".join(textwrap.wrap(name, LINE_LETTERS, max_lines=MOST_LINES, placeholder="…"))
        for name in names
    }
    fonts, missing = [], {*"".join(lines.values())} - {"\n"}
    installed = (
        font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name
    )
    for font in sorted(installed, key=lambda font: (font.name != USUAL_FONT, font.name)):
        if not missing:
            break
        face = font_manager.get_font(font.fname)
        if found := {letter for letter in missing if face.get_char_index(ord(letter))}:
            fonts.append(font.name)
            missing -= found
    labels = {
        name: f"variant {number}"
        if missing & {*text} or [*lines.values()].count(text) > 1
        else text
        for number, (name, text) in enumerate(lines.items(), 1)
    }
    return fonts, labels
