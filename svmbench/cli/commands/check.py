"""`svmbench check`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ...errors import InvalidInput
from ..ci_options import JUnitPath, MarkdownPath, write_export
from ..options import SuiteName, add_suite_options


@add_suite_options
def check_regressions(
    suite: SuiteName = None,
    *,
    baseline: Annotated[
        Path, Option("--baseline", metavar="FILE", help="The baseline file; or a results directory, if SUITE is one.")
    ],
    update: Annotated[bool, Option("--update", help="Write the baseline from this run.")] = False,
    timing: Annotated[
        bool, Option("--timing/--no-timing", help="Require a comparison of times too, or check correctness only.")
    ] = True,
    control: Annotated[str | None, Option("--control", metavar="SOLVER", help="Time against this solver.")] = None,
    junit_path: JUnitPath = None,
    markdown_path: MarkdownPath = None,
    suite_options: dict[str, Any],
) -> None:
    """Check for regressions. Exits 1 if a solution is worse, 3 if only slower, and 4 if the check is inconclusive."""
    from ...regression.check import exports

    if baseline.is_dir():
        from ...regression.check.directory_comparison import check_directories

        if update or suite_options or not (suite and Path(suite).is_dir()):
            raise InvalidInput(
                "to compare results directories, pass both, without --update or suite options: "
                "svmbench check NEW --baseline OLD"
            )
        check = check_directories(suite, baseline, timing=timing, control=control)
    else:
        from ...regression.check.runner import run_check
        from ..progress import display_progress

        with display_progress() as on_event:
            check = run_check(
                suite, baseline, update=update, timing=timing, control=control, on_event=on_event, **suite_options
            )
    try:
        print(check)
    finally:  # write the files even if standard output is a closed pipe
        write_export(junit_path, exports.format_junit(check))
        write_export(markdown_path, exports.format_markdown(check))
    raise Exit(check.status)
