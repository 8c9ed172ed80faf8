"""Evaluates solutions in a separate process, which no solver can modify and whose crash loses no result."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...model.formulations.formulation import Task
from ...model.problem import Problem
from ...model.solution import Solution
from ...model.solver import Precision, Stopping
from ...model.verdicts import Verdict
from ...results.records import PackedArrays, unpack_arrays
from ..isolation.worker_process import WorkerProcess

if TYPE_CHECKING:
    from ...analysis.reference import Reference

MAX_PLOT_ROWS = 2000  # a two-dimensional problem up to this size is stored with its data, for plotting
MIN_TIMEOUT_SECONDS = 600.0


class VerificationContext(NamedTuple):
    """A problem and its reference optimum. The verifier process caches it while the problem's job runs."""

    problem: Problem
    reference: Reference | None


class ToleranceRequest(NamedTuple):
    """The `tol` that a solver was given, what it means, whether the solver has no tighter one, and its precision."""

    tol: float | None
    stopping: Stopping
    is_tightest: bool
    precision: Precision = Precision.FLOAT64


class ProblemAnalysis(NamedTuple):
    """A row of `results.problems`, rows of `results.pairs`, and the data for a plot of the problem."""

    row: dict[str, Any]
    pairs: list[dict[str, Any]]
    plot_data: dict[str, Any]


class Verifier:
    """Evaluates the solutions of one problem in `process`. `errors` lists the computations that failed."""

    def __init__(self, process: WorkerProcess, problem: Problem, target: float, solver_timeout: float) -> None:
        self._process, self._problem, self._target = process, problem, target
        self._timeout = max(MIN_TIMEOUT_SECONDS, 10 * solver_timeout)
        self._context: VerificationContext | None = None
        self.errors: list[str] = []

    def evaluate_solution(self, packed_solution: PackedArrays, request: ToleranceRequest) -> dict[str, Any]:
        """The row of the solution's Evaluation, and `breaks_tolerance`."""
        context = self._get_context()
        result = self._process.call(
            _evaluate_solution, packed_solution, self._target, request, timeout=self._timeout, context=context
        )
        if result.failure:
            return {"verdict": Verdict.UNDECIDED, "message": f"the solution could not be evaluated: {result.message}"}
        return dict(result.value)

    def analyze_problem(self, packed_solutions: dict[str, PackedArrays], analyze: bool) -> ProblemAnalysis:
        """With `analyze`, includes the roles and the pairs. After a failure it omits the roles, then the pairs too."""
        attempts: list[tuple[bool, dict[str, PackedArrays]]] = [(False, {})]
        if analyze:
            attempts = [(True, packed_solutions), (False, packed_solutions), *attempts]
        context = self._get_context()
        for include_roles, solutions in attempts:
            result = self._process.call(
                _analyze_problem, solutions, include_roles, timeout=self._timeout, context=context
            )
            if not result.failure:
                analysis: ProblemAnalysis = result.value
                analysis.row["proved_separable"] = self._decide_separability(is_search_allowed=analyze)
                return analysis
            self.errors.append(f"no {'analysis' if include_roles else 'pairs'} ({result.failure}: {result.message})")
        return ProblemAnalysis({}, [], {})

    def _get_context(self) -> VerificationContext:
        if self._context is None:
            context = VerificationContext(self._problem, None)
            result = self._process.call(_compute_reference, timeout=self._timeout, context=context)
            if result.failure:
                self.errors.append(f"no reference optimum ({result.failure}: {result.message})")
            self._context = VerificationContext(self._problem, result.value)
        return self._context

    def _decide_separability(self, is_search_allowed: bool) -> bool | None:
        """A separate call, so that its failure does not lose the rest of the analysis."""
        context = self._get_context()
        result = self._process.call(_decide_separability, is_search_allowed, timeout=self._timeout, context=context)
        if result.failure:
            self.errors.append(f"separability undecided ({result.failure}: {result.message})")
        return result.value if isinstance(result.value, bool) else None


# The functions below run in the verifier process. Their imports load numba, which the main process never needs.


def warm_up_evaluation() -> None:
    """Import the evaluation code and load its loops. On a machine's first run, that compiles them."""
    from ...analysis.verdicts.evaluation import evaluate_solution

    evaluate_solution(Problem([[1.0], [-1.0]], [1, -1]), Solution([0.5, 0.5]), None)


def _compute_reference(*, context: VerificationContext) -> Reference:
    from ...analysis.reference import compute_reference

    return compute_reference(context.problem)


def _unpack_solution(packed_solution: PackedArrays, problem: Problem) -> Solution:
    solution, _ = unpack_arrays(*packed_solution)
    assert solution
    return solution.bind_problem(problem)


def _evaluate_solution(
    packed_solution: PackedArrays, target: float, request: ToleranceRequest, *, context: VerificationContext
) -> dict[str, Any]:
    from ...analysis.verdicts.claims import breaks_tolerance
    from ...analysis.verdicts.evaluation import evaluate_solution
    from ...analysis.verdicts.tolerance import Tolerance

    tolerance = Tolerance.from_tol(request.tol) if request.is_tightest else None
    solution = _unpack_solution(packed_solution, context.problem)
    evaluation = evaluate_solution(context.problem, solution, context.reference, target, tolerance, request.precision)
    is_broken = breaks_tolerance(context.problem, solution, evaluation, request.stopping, request.tol)
    return evaluation.build_row() | {"breaks_tolerance": is_broken}


def _decide_separability(is_search_allowed: bool, *, context: VerificationContext) -> bool | None:
    from ...analysis.class_separation import decide_separability

    return decide_separability(context.problem, context.reference, is_search_allowed) if context.reference else None


def _analyze_problem(
    packed_solutions: dict[str, PackedArrays], include_roles: bool, *, context: VerificationContext
) -> ProblemAnalysis:
    from ...analysis.comparison import build_pair_rows
    from ...analysis.optimum import analyze

    problem, reference = context
    if reference and not reference.is_feasible:
        return ProblemAnalysis({}, [], {})
    row, plot_data, optimum = {}, {}, None
    if reference and reference.certificate:
        row = {"objective": reference.objective, "reference_gap": reference.certificate.gap}
    row["note"] = problem.note
    if reference and include_roles:
        optimum = analyze(problem, reference)
        row |= optimum.build_row()
        plotted_dimension = 1 if problem.task == Task.REGRESSION else 2
        if problem.d == plotted_dimension and problem.n <= MAX_PLOT_ROWS and problem.kernel != "precomputed":
            plot_data = {
                "X": problem.to_dense().X,
                "y": problem.y,
                "sample_weight": problem.weights,
                "roles": np.array(optimum.roles, dtype=str),
                "solution": optimum.solution,
            }
    solutions = {label: _unpack_solution(packed, problem) for label, packed in packed_solutions.items()}
    pairs = build_pair_rows(problem, solutions, optimum) if len(solutions) > 1 else []
    return ProblemAnalysis(row, pairs, plot_data)
