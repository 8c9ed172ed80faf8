"""The random sample from which cases are derived, and the problem variants that it is built into."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ..errors import InvalidInput
from ..model.formulations import DEFAULT_FORMULATION, FORMULATIONS
from ..model.formulations.formulation import Formulation, Task
from ..model.problem import Problem
from ..numerics.arrays import Array, as_dense


@dataclass(frozen=True)
class ProblemVariant:
    loss: str
    kernel: str
    intercept: str
    formulation: str = DEFAULT_FORMULATION

    @property
    def definition(self) -> Formulation:
        return FORMULATIONS[self.formulation]

    def __str__(self) -> str:
        name = f"{self.loss}-{self.kernel}"
        if self.formulation != DEFAULT_FORMULATION:
            name = f"{self.formulation}-{name}"
        return name if self.intercept == "free" else f"{name}-{self.intercept}"

    def count_differences(self, other: ProblemVariant) -> int:
        return sum([self.loss != other.loss, self.kernel != other.kernel, self.intercept != other.intercept])


@dataclass(frozen=True)
class SampleData:
    """No default is 1 or that of `Problem`, since those values would hide a setting that a solver ignores or inverts.

    `y` is ±1 for every task, and regression uses `targets` instead. For nu-SVC, `nu` is a fraction of its limit.
    """

    X: Array
    y: Array
    targets: Array
    weights: Array
    C: float = 1.5
    is_sparse: bool = False
    gamma: float = 0.3
    degree: int = 2
    coef0: float = 0.5
    nu: float = 0.35
    epsilon: float = 0.3

    def take_rows(self, rows: Any) -> SampleData:
        return replace(self, X=self.X[rows], y=self.y[rows], targets=self.targets[rows], weights=self.weights[rows])

    def build_problem(self, variant: ProblemVariant) -> Problem | None:
        """None if the sample is invalid for `variant`: a sigmoid kernel is seldom positive semidefinite."""
        X = sparse.csr_array(self.X) if self.is_sparse else self.X
        try:
            return Problem(
                as_dense(X @ X.T) if variant.kernel == "precomputed" else X,
                self.targets if variant.definition.task == Task.REGRESSION else self.y,
                C=self.C,
                gamma=self.gamma,
                degree=self.degree,
                coef0=self.coef0,
                sample_weight=self.weights,
                loss=variant.loss,
                kernel=variant.kernel,
                intercept=variant.intercept,
                formulation=variant.formulation,
                nu=self._compute_feasible_nu() if variant.formulation == "nu-svc" else self.nu,
                epsilon=self.epsilon,
            )
        except InvalidInput:
            return None

    def _compute_feasible_nu(self) -> float:
        max_nu = 1 - abs(self.weights @ self.y) / (self.weights.sum() or 1)
        return float(f"{self.nu * max_nu:.3g}")


def make_sample(
    rng: Generator, variant: ProblemVariant, n: int = 24, d: int = 3, separable: bool = False
) -> SampleData:
    """Two shuffled Gaussian classes of unequal size, off the origin. Two decimals keep failure reports readable."""
    y = rng.permutation(np.where(np.arange(n) % 5 % 3 == 0, 1.0, -1.0))
    X = rng.normal(size=(n, d)) * 0.8 + 0.5
    is_separable = separable or variant.loss == "hard"
    X[:, 0] = y * (np.abs(X[:, 0]) + 0.6) + 0.3 if is_separable else X[:, 0] + 0.6 * y
    sample = SampleData(X.round(2), y, np.zeros(n), np.ones(n))
    if variant.definition.task == Task.REGRESSION:
        targets = X @ np.resize([0.8, -0.5, 0.3], d) + rng.normal(size=n) * 0.5 + 0.7
        return replace(sample, targets=targets.round(2))
    # Without these changes the optimum of a linear problem would often be 0.
    if variant.definition.task == Task.OUTLIER_DETECTION:
        return replace(sample, X=(X + 0.5).round(2))
    return replace(sample, nu=0.8) if variant.formulation == "nu-svc" else sample
