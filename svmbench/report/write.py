"""Writes a run's page, tables and exports to a directory."""

from pathlib import Path

from ..results.tables import COLUMNS, Results
from . import table_export
from .files import EXPORTS_DIRECTORY_NAME, REPORT_FILE_NAME, get_table_paths
from .page import render_page
from .summary import Summary


def write_report(results: Results, out: str | Path, exports: bool = False) -> Path:
    """Write report.html, and the tables of `results` as CSV and Parquet.

    Parameters
    ----------
    results : Results
        The return value of `run` or `read_results`.
    out : str or Path
        The output directory. It is created if it does not exist.
    exports : bool, default False
        Also write the subdirectory exports/: the figures as SVG and PDF, and the summary tables as CSV, Parquet,
        Markdown and LaTeX. Figures and LaTeX tables fit a two-column paper.

    Returns
    -------
    Path
        The path of report.html.
    """
    output_directory, summary = Path(out), Summary(results)
    output_directory.mkdir(parents=True, exist_ok=True)
    # The tables are written first, so that they exist even if rendering fails.
    for table_name in COLUMNS:
        table = getattr(results, table_name)
        csv_path, parquet_path = get_table_paths(output_directory, table_name)
        table.to_parquet(parquet_path, index=False)
        csv_path.write_bytes(table_export.format_csv(table).encode())
    report_path = output_directory / REPORT_FILE_NAME
    report_path.write_bytes(render_page(summary).encode())
    if exports:
        from .exports.write import write_exports  # only `svmbench report` needs it

        write_exports(summary, output_directory / EXPORTS_DIRECTORY_NAME)
    return report_path
