"""`svmbench merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def merge_directories(
    directories: Annotated[list[Path], Argument(metavar="DIR...", help="Results directories, from any machines.")],
    output_directory: Annotated[
        Path, Option("--out", metavar="DIR", help="A new directory for the merged results and their report.")
    ],
    include_earlier_suites: Annotated[bool, Option("--all", help="Include each directory's earlier suites.")] = False,
) -> None:
    """Merge several results directories into one, keeping every run."""
    from ...report.terminal import print_summary
    from ...report.write import write_report
    from ...results.merge import merge_results

    results = merge_results(directories, output_directory, include_earlier_suites)
    write_report(results, output_directory)
    print_summary(results)
