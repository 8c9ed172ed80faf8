"""`svmbench run`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..exit_statuses import INTERRUPT_STATUS
from ..options import IncludeData, SuiteName, add_suite_options


@add_suite_options
def run_benchmark(
    suite: SuiteName = None,
    *,
    suite_options: dict[str, Any],
    output_directory: Annotated[
        Path, Option("--out", metavar="DIR", help="The directory for the results and the report.")
    ] = Path("results"),
    fresh: Annotated[bool, Option("--fresh", help="Measure again the runs that are stored in the directory.")] = False,
    reuse: Annotated[
        bool, Option("--reuse", help="Also reuse finished runs of solvers that are not built in, if you changed none.")
    ] = False,
    include_data: IncludeData = False,
) -> None:
    """Benchmark solvers, certify every solution and write the report."""
    from ...api import run
    from ...harness.suite.schema import get_built_in_suite_name
    from ..progress import display_progress

    try:
        with display_progress() as on_event:
            results = run(
                suite,
                out=output_directory,
                fresh=fresh,
                reuse=reuse,
                include_data=include_data,
                on_event=on_event,
                **suite_options,
            )
    except KeyboardInterrupt:
        resume_command = "the same command without --fresh" if fresh else "the same command"
        print(f"interrupted; finished runs are kept, and {resume_command} resumes", file=sys.stderr)
        raise Exit(INTERRUPT_STATUS) from None

    from ...report.files import REPORT_FILE_NAME
    from ...report.terminal import print_summary

    print_summary(results)
    if get_built_in_suite_name(suite) == "published":
        from ...study.published import compare_published

        print(f"\n{compare_published(results).to_string(index=False)}")
    print(f"svmbench: the report is {output_directory / REPORT_FILE_NAME}", file=sys.stderr)
