"""Renders the HTML templates, for the report's page and for a notebook."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..results.tables import Results
from . import formatting
from .findings import build_findings, format_headline
from .speed_findings import describe_time_table
from .summary import Summary

_JINJA_ENVIRONMENT = Environment(
    loader=PackageLoader("svmbench.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    optimized=False,  # a template is rendered once, so constant folding costs more than it saves
)


def render_template(template_name: str, summary: Summary, **context: Any) -> str:
    return _JINJA_ENVIRONMENT.get_template(template_name).render(
        summary=summary,
        headline=format_headline(summary),
        formatting=formatting,
        time_caption=describe_time_table(summary),
        **context,
    )


def render_results(results: Results) -> str:
    summary = Summary(results)
    return render_template("notebook.html", summary, findings=build_findings(summary))
