"""`svmbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def rewrite_report(directory: Annotated[Path, Argument(metavar="DIR", help="A results directory.")]) -> None:
    """Rewrite DIR/report.html, and export its figures and tables."""
    from ...report.files import EXPORTS_DIRECTORY_NAME
    from ...report.terminal import print_summary
    from ...report.write import write_report
    from ...results.tables import read_results

    results = read_results(directory)
    report_path = write_report(results, directory, exports=True)
    print_summary(results)
    print(f"Report: {report_path}\nExports: {directory / EXPORTS_DIRECTORY_NAME}")
