"""The names of a report's files in a results directory. Unlike `write`, this module imports no plotting library."""

from pathlib import Path

from ..results.tables import COLUMNS

REPORT_FILE_NAME = "report.html"
EXPORTS_DIRECTORY_NAME = "exports"


def get_table_paths(directory: Path, table_name: str) -> tuple[Path, Path]:
    """Return the paths of the CSV file and the Parquet file of a results table."""
    return directory / f"{table_name}.csv", directory / f"{table_name}.parquet"


def remove_report(directory: Path) -> None:
    """Delete the page and the tables, so that an interrupted run leaves no stale report in `directory`."""
    (directory / REPORT_FILE_NAME).unlink(missing_ok=True)
    for table_name in COLUMNS:
        for path in get_table_paths(directory, table_name):
            path.unlink(missing_ok=True)
