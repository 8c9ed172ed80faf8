"""The HTML representation of certificates and analyses in a notebook."""

from collections.abc import Mapping
from html import escape


def render_html_table(title: str, fields: Mapping[str, object]) -> str:
    cells = {name: f"{value:.12g}" if isinstance(value, float) else str(value) for name, value in fields.items()}
    rows = "".join(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>" for name, text in cells.items())
    return f"<table><caption>{escape(title)}</caption>{rows}</table>"
