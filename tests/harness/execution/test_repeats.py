"""A solver whose solutions vary from call to call is certified only at a tolerance where all of them are."""

from collections import Counter

import numpy as np
import pytest
from helpers import faulty_solvers
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb


def make_unreliable_solver(tolerances, errors):
    """`errors` maps (tol, index of the call at that tol) to the relative error of w. Other calls are exact."""
    call_counts = Counter()

    @sb.solver("unreliable", ladder=tolerances)
    def solve(problem, tol):
        call_counts[tol] += 1
        return faulty_solvers.make_exact_solution(problem, errors.get((tol, call_counts[tol] - 1), 0.0))

    return solve


@pytest.mark.parametrize(
    ("call_index", "error", "verdict", "summary"),
    [(0, 1e-3, "inaccurate", "3 of 4"), (3, 1e-3, "inaccurate", "3 of 4"), (2, 0.5, "wrong", "1 of 2")],
    ids=["warm-up call", "repeat", "gross error"],
)
def test_inexact_call_refutes_only_tolerance(call_index, error, verdict, summary):
    """A tolerance that still reaches a gap of 1e-2 completes its repeats."""
    solver = make_unreliable_solver([1e-6], {(1e-6, call_index): error})
    results = sb.run(data=make_two_point_problem(), solvers=solver, repeat=4, defaults=False)
    (run,) = results.runs.itertuples()
    assert (run.verdict, run.repeats) == (verdict, 0) and np.isnan(run.seconds)
    assert run.message.endswith(f"only {summary} calls certified at tol=1e-06")
    solution = results.solution(run.problem, "unreliable")
    assert solution.w.tolist() == [1 + error]
    assert run.gap == pytest.approx(sb.certify(make_two_point_problem(), solution).gap)


def test_tighter_tolerance_timed_after_refutation():
    solver = make_unreliable_solver([1e-3, 1e-9], {(1e-3, 2): 1e-3})
    results = sb.run(data=make_two_point_problem(), solvers=solver, repeat=3, defaults=False, refine=False)
    (run,) = results.runs.itertuples()
    loose, tight = (results.steps[results.steps.tol == tol] for tol in (1e-3, 1e-9))
    assert (run.verdict, run.tol, run.repeats) == ("optimal", 1e-9, 3)
    # The refuted tolerance is repeated again only if it is the fastest to a gap of 1e-2.
    assert run.message == f"only {len(loose) - 1} of {len(loose)} calls certified at tol=0.001"
    assert loose.verdict.tolist()[:2] == ["optimal", "inaccurate"] and tight.verdict.tolist() == ["optimal"] * 3
    assert run.seconds == tight.seconds.median()
    assert results.solution(run.problem, "unreliable").w.tolist() == [1]
