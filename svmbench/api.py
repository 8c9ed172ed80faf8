"""`run` and `rerun`, which join the harness to the report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import svmbench  # `svmbench.Results` loads on first use, so that the workers start before pandas is imported

from .errors import InvalidInput
from .harness.archive.rerun import StoredArchive
from .harness.events import Event, print_notices
from .harness.runner import run_suite
from .harness.suite.schema import Suite, load_suite


def run(
    suite: str | Path | Mapping[str, Any] | Suite | None = None,
    *,
    out: str | Path | None = None,
    scheduler: Any = None,
    fresh: bool = False,
    reuse: bool = False,
    include_data: bool = False,
    report: bool = True,
    on_event: Callable[[Event], None] | None = None,
    **overrides: Any,
) -> svmbench.Results:
    """Run every solver of a suite on every problem, each solver in its own process, and certify each solution.

    Parameters
    ----------
    suite : str, Path, dict or Suite, optional
        The name of a built-in suite, a TOML file, or its contents. The default is `quick`, unless `data` is passed.
    out : str or Path, optional
        The results directory. Its stored runs of built-in solvers are reused, and an interrupted command resumes.
    scheduler : str or distributed.Client, optional
        The address of a Dask scheduler, or a client. By default the jobs run on this machine.
    fresh : bool
        Whether to measure every run again.
    reuse : bool
        Whether to also reuse the finished runs of solvers that are not built in. Nothing that they read may have
        changed.
    include_data : bool
        Whether the results may contain your own data: a copy in `out`, and the rows of a small two-dimensional problem
        for its figure. By default, files and in-memory data are recorded only by name and hash.
    report : bool
        Whether to write the report and the exported tables to `out`.
    on_event : callable, optional
        Called with each `svmbench.harness.events.Event`. By default, notices are printed to standard error.
    **overrides
        Any key of a suite (docs/suites.md), such as data, solvers, loss, C, kernel, gamma, target, repeat, timeout,
        memory, jobs and threads. `data` may contain Datasets or Problems, and `solvers` functions under `@solver`.
    """
    return _run_and_report(
        load_suite(suite, **overrides),
        out,
        report,
        scheduler=scheduler,
        fresh=fresh,
        reuse=reuse,
        include_data=include_data,
        on_event=on_event or print_notices,
    )


def rerun(
    directory: str | Path,
    *,
    out: str | Path | None = None,
    scheduler: Any = None,
    include_data: bool = False,
    report: bool = True,
    on_event: Callable[[Event], None] | None = None,
) -> svmbench.Results:
    """Run the suite that is stored in a results directory again. This executes the plugin code stored there.

    Notices name the package versions that differ from the recorded ones. A data file that is missing, or whose hash
    differs, raises SvmbenchError.

    Parameters
    ----------
    directory : str or Path
        The results directory, from any machine.
    out : str or Path, optional
        Another directory, for the new results.
    scheduler, include_data, report, on_event
        As in `run`.
    """
    archive, handle_event = StoredArchive(Path(directory)), on_event or print_notices
    if out is not None and Path(out).exists() and Path(out).samefile(directory):
        raise InvalidInput(f"a rerun into {directory} would replace its results; pass another directory as --out")
    for notice in archive.generate_environment_notices():
        handle_event(Event("notice", notice))

    def report_data_differences(provenance: dict[str, Any]) -> None:
        for notice in archive.generate_data_notices(provenance):
            handle_event(Event("notice", notice))

    return _run_and_report(
        load_suite(archive.suite_path),
        out,
        report,
        on_start=report_data_differences,
        scheduler=scheduler,
        include_data=include_data,
        on_event=handle_event,
    )


def _run_and_report(
    suite: Suite,
    out: str | Path | None,
    report: bool,
    on_start: Callable[[dict[str, Any]], None] = lambda provenance: None,
    **run_options: Any,
) -> svmbench.Results:
    output_directory = None if out is None else Path(out).resolve()

    def start_run(provenance: dict[str, Any]) -> None:
        if output_directory:
            from .report.files import remove_report

            remove_report(output_directory)
        on_start(provenance)

    def write_new_report(results: svmbench.Results) -> None:
        if output_directory and report:
            from .report.write import write_report  # slow to import

            write_report(results, output_directory)

    return run_suite(suite, output_directory, on_start=start_run, on_finish=write_new_report, **run_options)
