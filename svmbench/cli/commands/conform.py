"""`svmbench conform`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..ci_options import JUnitPath, MarkdownPath, write_export


def check_conformance(
    solvers: Annotated[list[str], Argument(metavar="SOLVER...", help="A name[with=options], plugin or module:Class.")],
    budget: Annotated[
        float, Option("--budget", metavar="SECONDS", help="For the random search and for shrinking.")
    ] = 20,
    seed: Annotated[int, Option("--seed", help="The seed of the random search.")] = 0,
    threshold: Annotated[
        float | None, Option("--threshold", metavar="ERROR", help="The error allowed; 1e-5 by default.")
    ] = None,
    timeout: Annotated[
        float | None,
        Option("--timeout", metavar="SECONDS", help="The limit on one call, or on the iterations of one case."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on imprecise and unconverged solutions too.")] = False,
    replay: Annotated[
        list[Path] | None, Option("--replay", metavar="FILE", help="Run only this saved case. Repeatable.")
    ] = None,
    output_directory: Annotated[Path, Option("--out", metavar="DIR", help="The directory for shrunk failures.")] = Path(
        "svmbench-failures"
    ),
    known_failures_path: Annotated[
        Path | None, Option("--known-failures", metavar="FILE", help="Accept the failures that this file lists.")
    ] = None,
    update: Annotated[bool, Option("--update", help="Write the known failures from this run.")] = False,
    junit_path: JUnitPath = None,
    markdown_path: MarkdownPath = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Print the outcome of every case.")] = False,
) -> None:
    """Test a solver's correctness. Exits 1 on a wrong or stalled case, and 4 if too few cases were solved."""
    from ...conformance import exports
    from ...conformance.case_result import CaseResult
    from ...conformance.case_runner import DEFAULT_THRESHOLD, list_solver_specs
    from ...conformance.session import run_conformance

    def print_case_result(result: CaseResult) -> None:
        if verbose:
            print(f"{result.outcome_label:11} {result.case.name}  {result.detail}".rstrip(), flush=True)

    # Resolved in advance, so that an invalid name fails before any case runs.
    solver_specs = [spec for solver in solvers for spec in list_solver_specs(solver)]
    conformances = []
    for spec in solver_specs:
        conformance = run_conformance(
            spec,
            budget=budget,
            seed=seed,
            threshold=DEFAULT_THRESHOLD if threshold is None else threshold,
            timeout=timeout,
            strict=strict,
            replay=replay or (),
            out=output_directory,
            known_failures=known_failures_path,
            update=update,
            on_case_result=print_case_result,
        )
        conformances.append(conformance)
        # Before printing, since standard output may be a closed pipe.
        write_export(junit_path, exports.format_junit(conformances))
        write_export(markdown_path, exports.format_markdown(conformances))
        print(conformance, flush=True)
    exit_statuses = {conformance.status for conformance in conformances}
    raise Exit(1 if 1 in exit_statuses else max(exit_statuses))
