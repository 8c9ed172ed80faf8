"""`svmbench rerun`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..exit_statuses import INTERRUPT_STATUS
from ..options import IncludeData, Scheduler


def rerun_directory(
    directory: Annotated[Path, Argument(metavar="DIR", help="A results directory, from any machine.")],
    output_directory: Annotated[
        Path, Option("--out", metavar="DIR", help="Another directory, for the new results and their report.")
    ],
    include_data: IncludeData = False,
    scheduler: Scheduler = None,
) -> None:
    """Run the suite stored in DIR again. This executes the plugin code stored there."""
    from ...api import rerun
    from ..progress import display_progress

    try:
        with display_progress() as on_event:
            results = rerun(
                directory, out=output_directory, include_data=include_data, scheduler=scheduler, on_event=on_event
            )
    except KeyboardInterrupt:
        print("interrupted; finished runs are kept, and the same command resumes", file=sys.stderr)
        raise Exit(INTERRUPT_STATUS) from None

    from ...report.files import REPORT_FILE_NAME
    from ...report.terminal import print_summary

    print_summary(results)
    print(f"svmbench: the report is {output_directory / REPORT_FILE_NAME}", file=sys.stderr)
