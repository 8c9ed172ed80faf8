"""The result of a solver. Any numbers are accepted; the certificate evaluates them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InvalidInput, build_unknown_name_error
from ..numerics.arrays import Array, as_matrix
from .formulations.formulation import Task
from .levels import find_best_rho
from .problem import Problem
from .verdicts import Status

_STATUS_VALUES = tuple(status.value for status in Status)
SCALE_TOLERANCE = 1e-12  # a nu-SVC solution this close to the standard form's scale is left as it is


@dataclass(frozen=True, eq=False, init=False)
class Solution:
    """The model f(x) = w·x + b if `w` is set, and otherwise f(x) = Σ β_i K(x_i, x) + b.

    Parameters
    ----------
    alpha
        (n,) multipliers, not signed by y. For regression (2n,): those of the rows above the tube, then below it.
    w
        (d,) weights, for the linear kernel only.
    b
        The intercept.
    status
        The solver's claim: "optimal", "stopped" or "infeasible". It is stored as a `Status`, which equals its string.
    iterations
        The solver's iteration count.
    setup_seconds
        The part of the solve time that the library reports as set-up.
    message
        The solver's explanation of `status`.
    problem
        The problem that was solved, which predictions need. `solve` and `bind_problem` set it.
    dual_coef
        (n,) β: one signed value for each row. `bind_problem` sets it from `alpha`, or conversely. If both are
        given, `alpha` takes precedence, except in regression.
    """

    alpha: Array | None
    w: Array | None
    b: float
    status: Status
    iterations: int | None
    setup_seconds: float | None
    message: str
    problem: Problem | None = field(repr=False)
    dual_coef: Array | None = field(init=False, repr=False)  # so that `replace(alpha=...)` leaves no stale value

    def __init__(
        self,
        alpha: ArrayLike | None = None,
        w: ArrayLike | None = None,
        b: ArrayLike = 0.0,
        status: Status | str = Status.OPTIMAL,
        iterations: int | None = None,
        setup_seconds: float | None = None,
        message: str = "",
        problem: Problem | None = None,
        dual_coef: ArrayLike | None = None,
    ) -> None:
        if status not in _STATUS_VALUES:
            raise build_unknown_name_error("status", status, _STATUS_VALUES)
        vars(self).update(
            alpha=None if alpha is None else _convert_coefficients("alpha", alpha),
            w=None if w is None else _convert_coefficients("w", w),
            b=_convert_coefficients("b", b, is_scalar=True),
            status=Status(status),
            iterations=iterations,
            setup_seconds=setup_seconds,
            message=message,
            problem=problem,
            dual_coef=None if dual_coef is None else _convert_coefficients("dual_coef", dual_coef),
        )
        if problem is not None:
            vars(self).update(self._complete_multipliers(problem))

    def bind_problem(self, problem: Problem) -> Solution:
        """Return a copy that can predict. For the linear kernel, a missing `w` is set to w(α).

        A nu-SVC classifier is the same at any positive scale, so it is converted to that of the standard form.

        Parameters
        ----------
        problem
            The problem that this solution solves.
        """
        copy = self.normalize(problem)
        if copy.w is None and problem.kernel == "linear" and np.shape(copy.dual_coef) == (problem.n,):  # type: ignore[arg-type]
            with np.errstate(all="ignore"):
                vars(copy)["w"] = copy.dual_coef @ problem.X
        return copy

    def normalize(self, problem: Problem) -> Solution:
        """Like `bind_problem`, but a missing `w` stays missing, so that the model is the exact w(α)."""
        copy = object.__new__(Solution)  # skips a second conversion of the arrays
        vars(copy).update(vars(self), **self._complete_multipliers(problem), problem=problem)
        if problem.form.has_rho and problem.form.excludes_zero:
            with np.errstate(all="ignore"):
                factor = copy._compute_scale_factor(problem)
                if 0 < factor < np.inf and abs(factor - 1) > SCALE_TOLERANCE:
                    scaled = {name: getattr(copy, name) for name in ("alpha", "dual_coef", "w", "b")}
                    vars(copy).update({name: value * factor for name, value in scaled.items() if value is not None})
        return copy

    def _complete_multipliers(self, problem: Problem) -> dict[str, Array]:
        """Return a consistent `alpha` and `dual_coef`, or neither if the one that is given has a wrong shape."""
        form, alpha, dual_coef = problem.form, self.alpha, self.dual_coef
        if alpha is not None and alpha.shape == form.signs.shape:
            if not form.is_paired:
                return {"alpha": alpha, "dual_coef": alpha * form.signs}
            if dual_coef is None:
                with np.errstate(all="ignore"):
                    dual_coef = form.compute_dual_coef(alpha)
        if dual_coef is None or dual_coef.shape != (problem.n,):
            return {}
        return {"alpha": form.compute_alpha(dual_coef), "dual_coef": dual_coef}

    def _compute_scale_factor(self, problem: Problem) -> float:
        """The factor that makes Σα = τ or, without α, minimises P; NaN if there is none."""
        form = problem.form
        if self.alpha is not None:
            return float(form.tau / self.alpha.sum())
        if self.w is None or self.w.shape != (problem.d,) or problem.kernel != "linear":
            return np.nan
        excess = form.signs * (problem.X @ self.w + self.b)
        rho = find_best_rho(form, excess)
        return float((form.tau * rho - form.costs @ np.maximum(rho - excess, 0)) / (self.w @ self.w))

    def decision_function(self, X: Any) -> Array:
        """Return f(x) for each row of `X`.

        Parameters
        ----------
        X
            New rows; for `kernel="precomputed"`, their kernel values against the n training rows. If both `X` and
            the training data are DataFrames, columns are matched by name.
        """
        problem = self.problem
        if problem and problem.columns and hasattr(X, "columns") and tuple(X.columns) != problem.columns:
            if missing := [name for name in problem.columns if name not in X.columns]:
                raise InvalidInput(f"the model was trained on the column {missing[0]!r}, which X lacks")
            X = X[list(problem.columns)]
        X = as_matrix(X)
        if self.w is None and (self.dual_coef is None or problem is None):
            raise InvalidInput("this Solution needs w, or alpha and its problem: see solution.bind_problem(problem)")
        column_count = problem.d if problem else np.size(self.w)  # type: ignore[arg-type]
        if X.shape[1] != column_count:
            raise InvalidInput(f"the model was trained on {column_count} columns, but X has {X.shape[1]}")
        if self.w is not None:
            return np.asarray(X @ self.w + self.b)
        assert problem is not None and self.dual_coef is not None
        beta = self._complete_multipliers(problem).get("dual_coef", self.dual_coef)
        if problem.kernel in ("linear", "precomputed"):
            return np.asarray(X @ (beta @ problem.X if problem.kernel == "linear" else beta) + self.b)
        # These modules import numba, which linear models never need.
        from ..kernels.expansion import KernelExpansion
        from ..kernels.fast_expansion import estimate_expansion

        support = np.flatnonzero(beta)
        return estimate_expansion(KernelExpansion(problem.k, X, problem.X[support], beta[support]))[0] + self.b

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of each row, or ±1 if `problem` is None. f(x) = 0 predicts the smaller label.

        For regression it returns f(x), and for one-class −1 for an outlier.

        Parameters
        ----------
        X
            New rows, as for `decision_function`.
        """
        if self.problem and self.problem.task == Task.REGRESSION:
            return self.decision_function(X)
        classes = self.problem.classes if self.problem else np.array([-1, 1])
        return np.asarray(classes[(self.decision_function(X) > 0).astype(int)])


def _convert_coefficients(name: str, value: Any, is_scalar: bool = False) -> Array | float:
    """Convert `value` to float64. Libraries return vectors as rows or columns, and b as an array of size 1."""
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value, dtype=np.float64)
        return float(array.item()) if is_scalar else np.array(array.squeeze(), ndmin=1)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"a Solution's {name} is not numeric, or has a wrong shape: {error}") from None
