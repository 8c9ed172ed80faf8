"""The solutions of all binary subproblems, with each row stored once and each kernel value computed once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..kernels.expansion import KernelExpansion
from ..kernels.fast_expansion import estimate_expansion
from ..kernels.functions import Kernel
from ..model.dataset import Dataset
from ..model.problem import Problem
from ..model.solution import Solution
from ..numerics.arrays import Array, Indices, Matrix, as_dense, compute_squared_norms
from .multiclass import BinarySubproblem, split_into_subproblems

BLOCK_ROWS = 128  # of a kernel matrix against the support vectors
# `Kernel.matrix` takes rbf distances from inner products. Above this γ‖x‖², that would cost over four digits.
MAX_SCALED_SQUARED_NORM = 1e4


class _PicklesFieldsOnly:
    """Omits a dataclass's cached properties from its pickle."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class TrainingSet(_PicklesFieldsOnly):
    """`weights` has one entry for each row of `data`. `settings` are keyword arguments of Problem."""

    data: Dataset
    weights: Array
    scheme: str
    settings: dict[str, Any]

    @cached_property
    def parts(self) -> list[BinarySubproblem]:
        return split_into_subproblems(self.data, self.scheme)

    def build_problem(self, part: BinarySubproblem) -> Problem:
        data = part.dataset
        return Problem(data.X, data.y, sample_weight=self.weights[part.rows], **self.settings)


@dataclass(frozen=True, eq=False)
class TrainedClassifier(_PicklesFieldsOnly):
    """`dual_coef` is (parts, n), in CSR. `models` are the parts' solutions without their α and their problem."""

    training_set: TrainingSet
    dual_coef: Any
    models: list[Solution]
    has_alpha: list[bool]

    @staticmethod
    def from_solutions(training_set: TrainingSet, solutions: Iterable[Solution]) -> TrainedClassifier:
        """Consumes `solutions` one at a time, since each has a copy of its part's rows."""
        rows, models, has_alpha = [], [], []
        for part, solution in zip(training_set.parts, solutions, strict=True):
            beta = np.zeros((1, len(training_set.weights)))
            if solution.dual_coef is not None:
                beta[0, part.rows] = solution.dual_coef
            rows.append(sparse.csr_array(beta))
            models.append(replace(solution, alpha=None, problem=None))
            has_alpha.append(solution.dual_coef is not None)
        return TrainedClassifier(training_set, sparse.vstack(rows, format="csr"), models, has_alpha)

    @cached_property
    def solutions(self) -> list[Solution]:
        return list(self._generate_solutions())

    def _generate_solutions(self) -> Iterator[Solution]:
        for index, part in enumerate(self.training_set.parts):
            problem, alpha = self.training_set.build_problem(part), None
            if self.has_alpha[index]:
                alpha = self.dual_coef[[index]].toarray()[0, part.rows] * problem.y + 0.0  # adding 0 turns −0 into 0
            yield replace(self.models[index], alpha=alpha, problem=problem)

    @cached_property
    def intercepts(self) -> Array:
        return np.array([model.b for model in self.models])

    @cached_property
    def w(self) -> Array:
        """(parts, d), for the linear kernel."""
        return np.array([model.w for model in self.models])

    def compute_decision_values(self, X: Matrix) -> Array:
        """(parts, m): each part's f(x). For a precomputed kernel, X has a column for each training row."""
        name = self._kernel.name
        if name in ("linear", "precomputed"):
            sums = (self.w if name == "linear" else self.dual_coef) @ X.T
        elif self._shares_kernel_values:
            blocks = (X[start : start + BLOCK_ROWS] for start in range(0, X.shape[0], BLOCK_ROWS))
            sums = np.hstack(
                [self._support_coef @ self._kernel.matrix(block, self._support_vectors).T for block in blocks]
            )
        else:
            sums = np.array(
                [self._compute_expansion(X, self._support_coef[[index]]) for index in range(len(self.models))]
            )
        return np.asarray(as_dense(sums) + self.intercepts[:, None])

    def _compute_expansion(self, X: Matrix, beta: Any) -> Array:
        return estimate_expansion(KernelExpansion(self._kernel, X, self._support_vectors[beta.indices], beta.data))[0]

    @cached_property
    def _kernel(self) -> Kernel:
        settings = self.training_set.settings
        return Kernel(settings["kernel"], settings["gamma"], int(settings["degree"]), float(settings["coef0"]))

    @cached_property
    def _support(self) -> Indices:
        return np.unique(self.dual_coef.indices)

    @cached_property
    def _support_vectors(self) -> Matrix:
        return self.training_set.data.X[self._support]

    @cached_property
    def _support_coef(self) -> Any:
        return self.dual_coef[:, self._support]

    @cached_property
    def _shares_kernel_values(self) -> bool:
        """A single part has nothing to share, and the compiled expansion is faster."""
        if len(self.models) == 1 or not len(self._support):
            return False
        vectors = self._support_vectors
        centred = vectors if sparse.issparse(vectors) else vectors - vectors.mean(axis=0)
        max_exponent = self._kernel.gamma * compute_squared_norms(centred).max()
        return self._kernel.name != "rbf" or bool(max_exponent <= MAX_SCALED_SQUARED_NORM)
