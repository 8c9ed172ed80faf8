"""What `import svmbench` gives a plugin file in another interpreter. svmbench itself validates all these values."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import InvalidInput

PROBLEM_ATTRIBUTES = (
    "X", "y", "n", "d", "formulation", "loss", "C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "intercept",
    "sample_weight", "weights", "costs", "box", "ridge", "is_sparse", "is_weighted", "settings",
)  # fmt: skip


class Problem(SimpleNamespace):
    """Has the PROBLEM_ATTRIBUTES of `svmbench.Problem`."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"with python=PATH a Problem has no {name}, only gram(), {', '.join(PROBLEM_ATTRIBUTES)}")

    def gram(self, rows: Any = None, columns: Any = None) -> Any:
        A = self.X if rows is None else self.X[rows]
        if self.kernel == "precomputed":
            return np.array(A if columns is None else A[:, columns])
        B = self.X if columns is None else self.X[columns]
        if self.kernel == "rbf" and not self.is_sparse:  # centred, since an offset would cancel in the distances
            centre = self.X.mean(axis=0)
            A, B = A - centre, B - centre
        K = (A @ B.T).toarray() if self.is_sparse else A @ B.T
        if self.kernel == "linear":
            return K
        if self.kernel == "rbf":
            K *= -2
            K += _compute_squared_norms(A)[:, None]
            K += _compute_squared_norms(B)
            np.maximum(K, 0, out=K)
            K *= -self.gamma
            return np.exp(K, out=K)
        K *= self.gamma
        K += self.coef0
        return np.power(K, self.degree, out=K) if self.kernel == "poly" else np.tanh(K, out=K)


def _compute_squared_norms(A: Any) -> Any:
    return np.ravel((A * A).sum(axis=1))


@dataclass
class Solution:
    """The arguments of `svmbench.Solution`."""

    alpha: Any = None
    w: Any = None
    b: Any = 0.0
    status: str = "optimal"
    iterations: int | None = None
    setup_seconds: float | None = None
    message: str = ""
    dual_coef: Any = None


@dataclass
class Solver:
    name: str
    function: Callable[..., Any]
    declarations: dict[str, Any]

    def __call__(self, problem: Problem, tol: float | None = None) -> Any:
        return self.function(problem, tol)


defined_solvers: list[Solver] = []


def solver(name: str, **declarations: Any) -> Callable[[Callable[..., Any]], Solver]:
    if not isinstance(name, str):
        raise InvalidInput('a solver needs a name, as in @svmbench.solver("mine")')

    def register_solver(function: Callable[..., Any]) -> Solver:
        defined_solvers.append(Solver(name, function, declarations))
        return defined_solvers[-1]

    return register_solver
