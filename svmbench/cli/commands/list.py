"""`svmbench list`."""

from textwrap import fill

_LINE_WIDTH = 118


def list_registered_names() -> None:
    """Show the solvers, data sets and suites that can be named."""
    from ...data.resolution import describe_datasets
    from ...harness.plugins.listing import describe_solvers
    from ...harness.suite.schema import describe_suites

    sections = {"Solvers": describe_solvers(), "Data sets": describe_datasets(), "Suites": describe_suites()}
    for title, descriptions in sections.items():
        print(title)
        name_width = max(map(len, descriptions), default=0)
        for name, description in descriptions.items():
            print(fill(f"  {name:{name_width}}  {description}", _LINE_WIDTH, subsequent_indent=" " * (name_width + 4)))
        print()
