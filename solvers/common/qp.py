"""A Problem's standard form as a primal or dual quadratic program, for the general-purpose solvers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmbench.errors import Unsupported
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import Array, Indices
from svmbench.numerics.resources import require_memory

FORMS = ("primal", "dual")


@dataclass(frozen=True)
class QP:
    """Minimise ½ xᵀP x + qᵀx over lower ≤ x ≤ upper and row_lower ≤ A x ≤ row_upper.

    Primal: x = (w, b, ρ, ξ), P is sparse, and the rows are the margin constraints A x ≥ p.
    Dual: x = α, P is dense, and the rows are sᵀα = δ, for the free intercept, and 1ᵀα = τ, for the nu forms.
    """

    problem: Problem
    is_primal: bool
    P: Any
    q: Array
    A: Any  # a csc_matrix
    row_lower: Array
    row_upper: Array
    lower: Array
    upper: Array

    @property
    def bounded_indices(self) -> Indices:
        """The variables with a finite lower bound. No other has a finite upper bound."""
        return np.flatnonzero(np.isfinite(self.lower))

    def build_solution(self, x: Array, multipliers: Array, is_solved: bool, **details: Any) -> Solution:
        """`multipliers` has the λ of each row, signed as in the Lagrangian ½ xᵀP x + qᵀx − λᵀA x."""
        problem, status = self.problem, Status.OPTIMAL if is_solved else Status.STOPPED
        if self.is_primal:
            b = 0.0 if problem.intercept == "none" else x[problem.d]
            return Solution(multipliers, x[: problem.d], b, status, **details)
        if problem.intercept == "free":
            b = -multipliers[0]
        else:
            b = problem.form.signs @ x if problem.intercept == "penalized" else 0.0
        return Solution(x, None, float(b), status, **details)

    def build_failure(self, is_infeasible: bool, is_unbounded: bool, ray: Array | None, **details: Any) -> Solution:
        """An infeasible primal and an unbounded dual both claim that no model exists; `ray` is the α that proves it."""
        if is_infeasible if self.is_primal else is_unbounded:
            return Solution(ray, status=Status.INFEASIBLE, **details)
        return Solution(np.zeros_like(self.problem.form.signs), status=Status.STOPPED, **details)


def build_qp(problem: Problem, form: str | None, memory_factor: float) -> QP:
    """`form` defaults to the primal for the linear kernel, and otherwise to the dual.

    `memory_factor` is the memory that the library needs, in units of the program's largest matrix.
    """
    variable_count = len(problem.form.rows)
    if form == "dual" or (form is None and problem.kernel != "linear"):
        require_memory(8 * memory_factor * variable_count**2, f"the dual program of {problem.n} rows")
        return _build_dual(problem)
    if problem.kernel != "linear":
        raise Unsupported(f"form=primal needs the linear kernel, not {problem.kernel}; use form=dual")
    entry_count = variable_count * (problem.X.size / problem.n + 4)
    require_memory(8 * memory_factor * entry_count, f"the primal program of {problem.n} rows")
    return _build_primal(problem)


def _build_primal(problem: Problem) -> QP:
    m, d, form = len(problem.form.rows), problem.d, problem.form
    signed_X = sparse.csc_matrix(problem.X[form.rows] if form.is_paired else problem.X)
    signed_X.data = signed_X.data * form.signs[signed_X.indices]
    blocks = [signed_X]
    if problem.intercept != "none":
        blocks.append(sparse.csc_matrix(form.signs[:, None]))
    if form.has_rho:
        blocks.append(sparse.csc_matrix(-np.ones((m, 1))))
    if problem.loss != "hard":
        blocks.append(sparse.eye(m, format="csc"))
    A = sparse.hstack(blocks, format="csc")
    size = A.shape[1]
    curvature, q, lower = np.zeros(size), np.zeros(size), np.full(size, -np.inf)
    curvature[:d] = 1
    if problem.intercept == "penalized":
        curvature[d] = 1
    if form.has_rho:
        q[d + 1] = -form.tau
    elif form.delta:
        q[d] = form.delta
    if problem.loss == "l1":
        q[-m:], lower[-m:] = form.costs, 0
    elif problem.loss == "l2":
        curvature[-m:] = form.costs
    return QP(
        problem,
        is_primal=True,
        P=sparse.diags(curvature, format="csc"),
        q=q,
        A=A,
        row_lower=np.array(form.linear_terms),
        row_upper=np.full(m, np.inf),
        lower=lower,
        upper=np.full(size, np.inf),
    )


def _build_dual(problem: Problem) -> QP:
    m, form, P = len(problem.form.rows), problem.form, problem.gram()
    if form.is_paired:
        P = np.tile(P, (2, 2))
    if problem.intercept == "penalized":
        P += 1
    P *= form.signs
    P *= form.signs[:, None]
    P.flat[:: m + 1] += form.ridge
    equality_count = (problem.intercept == "free") + form.has_rho
    A = sparse.csc_matrix(np.array([form.signs, np.ones(m)])[:equality_count])
    sums = np.array([form.delta, form.tau])[:equality_count]
    return QP(
        problem,
        is_primal=False,
        P=P,
        q=-form.linear_terms,
        A=A,
        row_lower=sums,
        row_upper=sums.copy(),
        lower=np.zeros(m),
        upper=np.array(form.upper_bounds),
    )
