"""The report as one HTML file that needs no network. The scripts in templates/scripts/ draw it from its content."""

import base64
import gzip
import json
from typing import Any

from ..escaping import replace_control_characters
from ..figures import build_figures, vega
from ..figures.dark_theme import DARK_COLORS
from ..figures.verdicts import VERDICT_COLORS
from ..findings import build_statements
from ..rendering import render_template
from ..statements import Statement, format_paragraph
from ..summary import Summary
from . import assets
from .commands import build_commands
from .glossary import GLOSSARY, WHOLE_TEXT_TERMS
from .provenance import flatten_provenance
from .run_details import build_call_table, serialize_outputs
from .speed_statistics import serialize_speed_statistics
from .support_rows import serialize_support_rows
from .tables import build_page_tables, serialize_table


def render_page(summary: Summary) -> str:
    figures, tables, statements = build_figures(summary), build_page_tables(summary), build_statements(summary)
    content = {
        "solvers": [
            {"name": replace_control_characters(name), "color": color, "symbol": vega.SHAPE_SYMBOLS[shape]}
            for name, (color, shape) in vega.assign_solver_markers(summary.solver_names).items()
        ],
        "figures": {
            name: {
                "spec": figure.build_spec(summary.solver_names),
                "data": vega.serialize_columns(figure.data),
                "csvColumns": figure.csv_columns,
            }
            for name, figure in figures.items()
        },
        "tables": {name: serialize_table(table) for name, table in tables.items()},
        "statements": {topic: list(map(_serialize_statement, statements[topic])) for topic in statements},
        "speed": serialize_speed_statistics(summary),
        "supportRows": serialize_support_rows(summary),
        "calls": serialize_table(build_call_table(summary)),
        "outputs": serialize_outputs(summary),
        "commands": build_commands(summary),
        "verdictColors": VERDICT_COLORS,
        "darkColors": DARK_COLORS,
    }
    # gzip keeps a large report small enough for email; base64 stops user-supplied text from closing the script element.
    compressed_content = gzip.compress(json.dumps(content, allow_nan=False, separators=(",", ":")).encode(), 4, mtime=0)
    return render_template(
        "report.html",
        summary,
        findings={topic: replace_control_characters(format_paragraph(statements[topic])) for topic in statements},
        figures=figures,
        tables=tables,
        glossary=GLOSSARY,
        whole_text_terms=WHOLE_TEXT_TERMS,
        provenance=list(flatten_provenance(summary.results.provenance | {"data": None})),
        content=base64.b64encode(compressed_content).decode(),
        styles=assets.read_styles(),
        import_map=assets.build_import_map(),
        vega_bundle=assets.load_vega_bundle(),
    )


def _serialize_statement(statement: Statement) -> dict[str, Any]:
    clauses = [
        {"text": replace_control_characters(text), "solvers": list(map(replace_control_characters, solvers))}
        for text, solvers in statement.clauses
    ]
    return {
        "clauses": clauses,
        "prefix": replace_control_characters(statement.prefix),
        "suffix": statement.suffix,
        "pluralSuffix": statement.plural_suffix,
        "mode": statement.mode,
        "maxCount": statement.max_count,
    }
