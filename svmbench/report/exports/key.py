"""The key below a figure. It is drawn here, since a Vega legend cannot put a marker on a dashed line."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from .text_layout import estimate_width, wrap_text

FONT_SIZE = 10  # in pixels, like every length here
INK_COLOR = "#000000"
_LINE_HEIGHT, _ENTRY_GAP, _MARKER_RADIUS = 13, 10, 3.5


class KeyEntry(NamedTuple):
    """`shape` is an SVG path within ±1. `dash` is the pattern of a line, if the symbol has one."""

    label: str
    color: str = INK_COLOR
    shape: str | None = None
    is_filled: bool = True
    dash: Sequence[float] | None = None
    line_width: float = 1.5
    is_band: bool = False

    @property
    def symbol_width(self) -> int:
        return 12 if self.dash is None and not self.is_band else 40 if self.shape else 24


def draw_key(entries: Sequence[KeyEntry], notes: Sequence[str], width: float, font: str) -> tuple[Element, float]:
    """Return an SVG group of `entries`, set like words in a paragraph, with `notes` below; and its height."""
    group = Element("g", {"class": "key", "font-family": font, "font-size": f"{FONT_SIZE}px", "fill": INK_COLOR})
    x = row_top = y = 0.0
    for entry in entries:
        lines = wrap_text(entry.label, (width - entry.symbol_width) / FONT_SIZE, 3)
        entry_width = entry.symbol_width + FONT_SIZE * max(map(estimate_width, lines))
        if x + entry_width > width:
            x, row_top = 0.0, y
        _draw_symbol(group, entry, x, row_top + _LINE_HEIGHT / 2)
        _draw_lines(group, lines, x + entry.symbol_width, row_top)
        x, y = x + entry_width + _ENTRY_GAP, max(y, row_top + _LINE_HEIGHT * len(lines))
    note_lines = [line for note in notes if note for line in wrap_text(note, width / FONT_SIZE)]
    _draw_lines(group, note_lines, 0, y)
    return group, y + _LINE_HEIGHT * len(note_lines)


def _draw_lines(group: Element, lines: Sequence[str], x: float, y: float) -> None:
    for index, line in enumerate(lines):
        SubElement(group, "text", x=f"{x:g}", y=f"{y + FONT_SIZE + index * _LINE_HEIGHT:g}").text = line


def _draw_symbol(group: Element, entry: KeyEntry, x: float, y: float) -> None:
    length = entry.symbol_width - 4
    if entry.is_band:
        SubElement(group, "path", d=f"M{x:g},{y - 4:g}h{length}v8h-{length}z", fill=entry.color, opacity="0.2")
    if entry.dash is not None:
        stroke = {"stroke-width": str(entry.line_width), "stroke-dasharray": ",".join(map(str, entry.dash))}
        SubElement(group, "path", stroke, d=f"M{x:g},{y:g}h{length}", stroke=entry.color)
    if entry.shape:
        # At the end of the line, a marker hides none of its pattern.
        transform = f"translate({x + length - _MARKER_RADIUS:g},{y:g}) scale({_MARKER_RADIUS})"
        style = {"fill": entry.color} if entry.is_filled else {"fill": "none", "stroke": entry.color}
        SubElement(group, "path", {**style, "stroke-width": "0.35"}, d=entry.shape, transform=transform)
