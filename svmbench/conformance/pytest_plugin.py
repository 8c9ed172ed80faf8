"""The conformance cases as separate tests of an author's own suite.

    @pytest.mark.conform("my_solver.py")
    def test_conforms(conformance):
        conformance()

Every pytest run imports this module, so numerical imports are deferred until a test has the marker.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .case import ConformanceCase
    from .case_result import CaseResult
    from .case_runner import CaseRunner
    from .known_failures import KnownFailure

_RUNNER_STACK_KEY = pytest.StashKey[ExitStack]()
SHRINK_SECONDS = 2.0
MAX_SHRUNK_FAILURES = 5  # one bug can fail hundreds of cases
KNOWN_FAILURE_PREFIX = "svmbench known failure"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "conform(solver, random=20, seed=0, threshold=1e-5, timeout=None, strict=False, known_failures=None): "
        "run the `conformance` fixture once for each of svmbench's cases",
    )
    config.stash[_RUNNER_STACK_KEY] = ExitStack()
    config.add_cleanup(config.stash[_RUNNER_STACK_KEY].close)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("conform"):
        _parametrize_cases(metafunc, *marker.args, **marker.kwargs)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    for report in terminalreporter.stats.get("xpassed", []):
        if report.wasxfail.startswith(KNOWN_FAILURE_PREFIX):
            terminalreporter.write_line(f"{KNOWN_FAILURE_PREFIX} {report.nodeid} now passes")


def _parametrize_cases(
    metafunc: pytest.Metafunc,
    solver: Any,
    random: int = 20,
    seed: int = 0,
    strict: bool = False,
    known_failures: str | Path | None = None,
    **runner_options: Any,
) -> None:
    from itertools import islice

    from ..errors import SvmbenchError
    from ..registry import get_plugin_file, resolve_location_options
    from .case_generation import generate_random_cases
    from .case_runner import CaseRunner
    from .known_failures import KnownFailuresFile

    if isinstance(solver, str):
        solver = resolve_location_options(solver, lambda path: str(_find_base_directory(metafunc, path) / path))
    if isinstance(solver, str | Path) and (plugin_file := get_plugin_file(str(solver))):
        solver = str(_find_base_directory(metafunc, plugin_file) / solver)
    try:
        known_file = None
        if known_failures:
            known_file = KnownFailuresFile.read(_find_base_directory(metafunc, known_failures) / known_failures)
        runner = metafunc.config.stash[_RUNNER_STACK_KEY].enter_context(CaseRunner(solver, **runner_options))
    except SvmbenchError as error:
        raise pytest.Collector.CollectError(f"svmbench: {error}") from None
    known_entries = known_file.get_entries(runner.solver.label) if known_file else {}
    run = _ConformanceRun(runner, strict, known_entries, metafunc.config.rootpath)
    checks = [
        pytest.param(partial(run.check_case, case), id=case.name, marks=_build_marks(known_entries.get(case.name)))
        for case in [*runner.fixed_cases, *islice(generate_random_cases(runner.solver, seed), random)]
    ]
    metafunc.parametrize("conformance", [*checks, pytest.param(run.check_coverage, id="coverage")], indirect=True)


def _find_base_directory(metafunc: pytest.Metafunc, path: str | Path) -> Path:
    """The test's directory or the project's root if `path` exists in it, and otherwise the working directory."""
    directories = (metafunc.definition.path.parent, metafunc.config.rootpath)
    return next((directory for directory in directories if (directory / path).exists()), Path())


def _build_marks(entry: KnownFailure | None) -> list[pytest.MarkDecorator]:
    """A known failure that passes is an XPASS. With `raises`, a worse outcome than the listed one still fails."""
    if entry is None:
        return []
    reason = f"{KNOWN_FAILURE_PREFIX}: {entry.reason}"
    return [pytest.mark.xfail(reason=reason, raises=pytest.xfail.Exception, strict=False)]


@pytest.fixture
def conformance(request: pytest.FixtureRequest) -> Callable[[], None]:
    """A function that runs one case on the solver that the `conform` marker names."""
    if not hasattr(request, "param"):
        pytest.fail("the conformance fixture needs @pytest.mark.conform(SOLVER)", pytrace=False)
    check: Callable[[], None] = request.param
    return check


@dataclass
class _ConformanceRun:
    """The state that the tests of one marker share. `case_results` is keyed by case name."""

    runner: CaseRunner
    strict: bool
    known_failures: dict[str, KnownFailure]
    root_directory: Path
    case_results: dict[str, CaseResult] = field(default_factory=dict)
    failure_count: int = 0

    def check_case(self, case: ConformanceCase) -> None:
        from .case_result import CaseOutcome
        from .failure_report import build_failure_report, diagnose_failure

        result, entry = self._run_case(case), self.known_failures.get(case.name)
        if entry and entry.is_fixed(result, self.strict):
            return
        if entry and result.is_known and self.runner.is_responsive:
            pytest.xfail(f"{result.outcome_label}: {entry.reason or result.detail}")
        if result.is_failure:
            self.failure_count += 1
            shrink_seconds = SHRINK_SECONDS if self.failure_count <= MAX_SHRUNK_FAILURES else 0
            output_directory = self.root_directory / "svmbench-failures" if shrink_seconds else None
            cause = diagnose_failure(result, self.runner.threshold)
            report = build_failure_report(self.runner, result, cause, shrink_seconds, output_directory)
            pytest.fail(str(report), pytrace=False)
        if result.outcome == CaseOutcome.SKIPPED:
            pytest.skip(result.detail)
        if result.outcome != CaseOutcome.RIGHT:
            if self.strict or not self.runner.is_responsive:
                pytest.fail(f"{result.outcome}: {result.detail}", pytrace=False)
            pytest.xfail(f"{result.outcome}: {result.detail}")

    def check_coverage(self) -> None:
        """Runs the fixed cases that this process has not, since tests can be deselected, reordered or distributed."""
        from .coverage import get_inconclusive_reason

        case_results = [self.case_results.get(case.name) or self._run_case(case) for case in self.runner.fixed_cases]
        if reason := get_inconclusive_reason(case_results, option_prefix=""):
            pytest.fail(f"inconclusive: {self.runner.solver.label} is {reason}", pytrace=False)

    def _run_case(self, case: ConformanceCase) -> CaseResult:
        from .known_failures import mark_known_failure

        self.case_results[case.name] = mark_known_failure(self.runner.run_case(case), self.known_failures, self.strict)
        return self.case_results[case.name]
