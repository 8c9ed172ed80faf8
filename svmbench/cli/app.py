"""The command-line parser. Commands import numerical libraries only when they run, so that `--help` is fast."""

import typer

from .commands.analyze import analyze_problem
from .commands.check import check_regressions
from .commands.conform import check_conformance
from .commands.list import list_registered_names
from .commands.merge import merge_directories
from .commands.report import rewrite_report
from .commands.rerun import rerun_directory
from .commands.run import run_benchmark
from .commands.verify import verify_model
from .exit_statuses import ERROR_STATUS

app = typer.Typer(
    help="Run SVM solvers side by side, prove which are right, and explain every difference.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command("analyze")(analyze_problem)
app.command("check")(check_regressions)
app.command("conform")(check_conformance)
app.command("list")(list_registered_names)
app.command("merge")(merge_directories)
app.command("report")(rewrite_report)
app.command("rerun")(rerun_directory)
app.command("run")(run_benchmark)
app.command("verify")(verify_model)


def run_command(arguments: list[str]) -> int:
    """Return the command's exit status. Calling `app` would turn EOFError and BrokenPipeError into status 1."""
    group = typer.main.get_command(app)
    try:
        with group.make_context("svmbench", arguments) as context:
            group.invoke(context)
    except typer.Exit as exit_request:
        return exit_request.exit_code
    except typer.TyperException as usage_error:
        usage_error.show()  # type: ignore[attr-defined]  # Typer does not export the subclass that it raises
        return ERROR_STATUS
    return 0
