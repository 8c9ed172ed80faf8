"""A trained model as the problems that it was asked to solve, and its solution of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from ..analysis.verdicts.tolerance import Tolerance
from ..errors import InvalidInput, RoundedGramError
from ..formats.libsvm_conventions import compute_solution_scale, get_cost_factor
from ..kernels.gram_projection import project_active_rows
from ..model.formulations import DEFAULT_FORMULATION, get_formulation
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.validation import encode_targets, resolve_class_weights, validate_sample_weight
from ..model.verdicts import Status
from ..numerics.arrays import Array, Indices, Matrix, as_dense, as_matrix
from ..study.multiclass import ClassSplit

# Summed over the parts of a model.
MAX_SMALL_ROW_COUNT = 1500
MAX_SMALL_VALUE_COUNT = 250_000


class TrainingDataMismatch(InvalidInput):
    """The rows that an estimator stores are not among those that it is verified on."""


@dataclass(frozen=True)
class TrainingData:
    """Training data, with each row's class as an index into the model's own list of labels.

    For regression and one-class there are no `labels`, every class index is 0, and `targets` is `Problem.y`.
    """

    X: Matrix
    labels: list[Any]
    class_indices: Indices
    weights: Array
    class_weights: Array
    formulation: str = DEFAULT_FORMULATION
    targets: Array | None = None

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any,
        labels: Sequence[Any] | None,
        sample_weight: Any = None,
        class_weight: Any = None,
        formulation: str = DEFAULT_FORMULATION,
    ) -> TrainingData:
        X, definition = as_matrix(X), get_formulation(formulation)
        if definition.task != Task.CLASSIFICATION:
            if class_weight:
                raise InvalidInput(f"{formulation} has no classes; leave out class_weight")
            n = X.shape[0]
            targets, weights = encode_targets(definition, y, n)[1], validate_sample_weight(sample_weight, n)
            return cls(X, [], np.zeros(n, np.intp), weights, np.empty(0), formulation, targets)
        if y is None:
            raise InvalidInput(f"{formulation} needs y; only one-class does not")
        y = np.asarray(y).ravel()
        if len(y) != X.shape[0]:
            raise InvalidInput(f"X has {X.shape[0]} rows, but y has {len(y)} labels")
        weights = validate_sample_weight(sample_weight, len(y))
        data_labels = sorted(set(y.tolist()), key=lambda label: (isinstance(label, str), label))
        labels = data_labels if labels is None else list(labels)
        if set(data_labels) != set(labels):
            raise InvalidInput(f"the model's classes are {labels}, but the data's are {data_labels[:20]}")
        label_to_index = {label: class_index for class_index, label in enumerate(labels)}
        class_indices = np.array([label_to_index[label] for label in y.tolist()])
        return cls(
            X,
            labels,
            class_indices,
            weights,
            resolve_class_weights(class_weight, labels, np.bincount(class_indices, weights)),
            formulation,
        )

    def build_problem(self, rows: Indices, positive: int, negative: int | None, **settings: Any) -> Problem:
        """Against the rest (`negative` is None), only the positive class is weighted, as in LIBLINEAR."""
        X = self.X
        if len(rows) < len(self.class_indices):
            X = X[np.ix_(rows, rows)] if settings.get("kernel") == "precomputed" else X[rows]
        settings |= {"formulation": self.formulation, "sample_weight": self.weights[rows]}
        y: Any = self.targets
        if y is None:
            y = self.class_indices[rows] == positive
            negative_weight = 1 if negative is None else self.class_weights[negative]
            settings["class_weight"] = {True: self.class_weights[positive], False: negative_weight}
        try:
            problem = Problem(X, y, **settings)
        except RoundedGramError:
            return Problem(project_active_rows(as_dense(X), np.flatnonzero(self.weights[rows])), y, **settings)
        # Each Problem copies a sparse X, and there is one for each class against the rest.
        return problem._copy_with(X=X) if problem.is_sparse and X is self.X else problem


@dataclass(frozen=True, eq=False)
class SolvedSplit(ClassSplit):
    """One binary part of a model, or all of a model without classes: its problem, and the model's solution of it.

    `solution` is `scale` times the trainer's, which for nu-SVC is not in the scale of the standard form.
    """

    problem: Problem
    solution: Solution
    scale: float = 1.0


@dataclass(frozen=True)
class TrainedModel:
    """`assumed` names the settings that neither the model nor the user gave, and that have their defaults.

    decision_function: gives (rows, parts), each part's f(x) on these rows by the estimator's own code, if it has any.
    row_rounding: the largest relative difference between the estimator's support vectors and their rows in `data`.
    simulate_stops: for a trainer whose file omits that it reached its iteration limit, the solutions of such runs.
    cost_factor: the problems' C divided by the trainer's.
    bias: the value of the constant feature that stands for a penalised intercept, or 0.
    member_count: the number of models like this one in the wrapper that is being verified.
    """

    data: TrainingData
    parts: list[SolvedSplit]
    tolerance: Tolerance = field(default_factory=Tolerance)
    assumed: frozenset[str] = frozenset()
    decision_function: Callable[[Indices], Array] | None = None
    row_rounding: float = 0.0
    simulate_stops: Callable[[Problem], list[Solution]] = lambda problem: []
    cost_factor: float = 1.0
    bias: float = 0.0
    notes: tuple[str, ...] = ()
    member_count: int = 1

    @cached_property
    def is_large(self) -> bool:
        """Whether solving every part to the precision of float64 could take several times the training."""
        row_count = self.member_count * sum(part.problem.n for part in self.parts)
        value_count = self.member_count * sum(part.problem.X.size for part in self.parts)
        return row_count > MAX_SMALL_ROW_COUNT or value_count > MAX_SMALL_VALUE_COUNT

    @property
    def decision_method(self) -> str:
        """The method of an estimator that returns f(x)."""
        return "predict" if self.parts[0].problem.task == Task.REGRESSION else "decision_function"

    @property
    def trainer_settings(self) -> dict[str, Any]:
        """The settings of the problems, with C in the trainer's scale."""
        problem = self.parts[0].problem
        return problem.settings | {"C": problem.C / self.cost_factor, "tol": self.tolerance.solver_tol}

    @cached_property
    def projection_size(self) -> float:
        """The largest difference between an entry of the given kernel matrix and that of a part's problem."""
        if self.parts[0].problem.kernel != "precomputed":
            return 0.0
        K = as_dense(self.data.X)
        return max(float(np.abs(part.problem.X - K[np.ix_(part.rows, part.rows)]).max()) for part in self.parts)

    def format_part_name(self, part: SolvedSplit) -> str:
        labels = self.data.labels
        if not labels:
            return ""
        return f"{labels[part.positive]} vs {'rest' if part.negative is None else labels[part.negative]}"


def generate_pairs(data: TrainingData) -> Iterator[tuple[int, int, Indices]]:
    """Each pair of classes in LIBSVM's order, with its rows. Data without classes is a pair with an empty second."""
    for i, j in combinations(range(len(data.labels) or 2), 2):
        yield i, j, np.flatnonzero((data.class_indices == i) | (data.class_indices == j))


def build_one_vs_one_model(
    data: TrainingData,
    support: Indices,
    coefficients: Array,
    intercepts: Array,
    tol: float,
    status: Status = Status.OPTIMAL,
    **settings: Any,
) -> TrainedModel:
    """From LIBSVM's layout, in which a pair's decision value is positive for its earlier class.

    support: (m,) rows of the data. coefficients: (classes − 1, m), each vector's α y against every other class.
    """
    parts = []
    for (i, j, rows), b in zip(generate_pairs(data), intercepts, strict=True):
        dual_coef = np.zeros(len(data.class_indices))
        for own_class, coefficient_row in ((i, j - 1), (j, i)):
            members = data.class_indices[support] == own_class
            dual_coef[support[members]] = coefficients[coefficient_row, members]
        problem = data.build_problem(rows, i, j, **settings)
        scale = compute_solution_scale(problem, dual_coef[rows], tol)
        solution = Solution(dual_coef=scale * dual_coef[rows], b=scale * b, status=status, problem=problem)
        parts.append(SolvedSplit(i, j, rows, problem, solution, scale))
    return TrainedModel(data, parts, Tolerance(margin=tol, has_float32_kernel=True))


def build_one_vs_rest_model(
    data: TrainingData,
    W: Array,
    bias: float,
    first: int,
    loss: str,
    C: float,
    status: Status,
    intercept: str = "penalized",
    epsilon: float = 0.0,
) -> TrainedModel:
    """From LIBLINEAR's layout: a row of W for each class, or for two classes one row, positive for class `first`.

    If bias > 0, each row ends with the weight of an added feature of that constant value.
    `intercept` applies if bias = 1. A regression model has one row, and `epsilon`.
    """
    cost_factor = get_cost_factor(loss)
    settings = {"loss": loss, "C": cost_factor * C, "intercept": intercept if bias == 1 else "none", "epsilon": epsilon}
    data = replace(data, X=append_constant_feature(data.X, bias))
    all_rows, parts = np.arange(len(data.class_indices)), []
    for k, w in enumerate(W):
        positive, negative = (first, 1 - first) if len(W) == 1 else (k, None)
        problem = data.build_problem(all_rows, positive, negative, **settings)
        solution = Solution(w=w[:-1], b=w[-1], status=status) if bias == 1 else Solution(w=w, status=status)
        parts.append(SolvedSplit(positive, negative, all_rows, problem, solution))
    return TrainedModel(data, parts, cost_factor=cost_factor, bias=0.0 if intercept == "free" else max(bias, 0.0))


def append_constant_feature(X: Matrix, bias: float) -> Matrix:
    """X with LIBLINEAR's added feature, unless there is none or it is 1, which is the `penalized` intercept."""
    if bias <= 0 or bias == 1:
        return X
    stack = sparse.hstack if sparse.issparse(X) else np.hstack
    return as_matrix(stack([X, np.full((X.shape[0], 1), bias)]))


def build_liblinear_tolerance(formulation: str, is_dual: bool, tol: float) -> Tolerance:
    if not is_dual:
        return Tolerance(gradient=tol)
    return Tolerance(margin=tol) if formulation == "c-svc" else Tolerance(reduction=tol)
