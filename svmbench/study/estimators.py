"""A scikit-learn classifier over any solver, with the certificate of its solution."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..analysis.certify import certify
from ..analysis.solving import solve
from ..certificate.certificate import Certificate, get_support_mask
from ..errors import InvalidInput
from ..model.dataset import Dataset
from ..model.gamma import resolve_gamma
from ..model.problem import Problem
from ..model.solution import Solution
from ..model.solver import Solver
from ..model.verdicts import Status
from ..numerics.arrays import Array, as_dense, as_matrix
from ..numerics.progress import show_progress, track_progress
from ..registry import find_solver, select_solvers
from .multiclass import BinarySubproblem, compute_class_scores, compute_tie_broken_scores, merge_support_rows
from .trained_classifier import TrainedClassifier, TrainingSet


class CertifiedSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier whose `solver` is tightened until the certified gap is at most `tol`.

    If the solver does not reach `tol`, its best solution is kept, with a ConvergenceWarning.

    Parameters
    ----------
    solver
        A name, a plugin file or a Solver. By default, svmbench's own solver for the kernel.
    loss, C, kernel, gamma, degree, coef0, intercept
        As in Problem, with the defaults of scikit-learn's SVC.
    class_weight
        As in scikit-learn's SVC.
    multiclass
        "ovo" for one problem for each pair of classes, or "ovr" for each class against the rest.
    tol
        The relative gap to certify.

    Attributes
    ----------
    solutions_, certificates_
        One for each binary problem.
    certificate_
        The certificate with the largest gap.
    projection_size_
        The largest `Problem.projection_size`: 0, unless a precomputed matrix was repaired for float32 rounding.
    support_
        The rows of the support vectors; None if the solver returns no α.
    intercept_, coef_
        With the signs of scikit-learn's SVC. `coef_` exists for the linear kernel only.
    """

    def __init__(
        self,
        solver: str | Solver | None = None,
        *,
        loss: str = "l1",
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        intercept: str = "free",
        class_weight: Any = None,
        multiclass: str = "ovo",
        tol: float = 1e-8,
    ) -> None:
        self.solver = solver
        self.loss = loss
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.intercept = intercept
        self.class_weight = class_weight
        self.multiclass = multiclass
        self.tol = tol

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    @show_progress("fitting")
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> CertifiedSVC:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        solver = find_solver(self.solver) if self.solver else next(select_solvers(self.kernel))[0]
        precomputed = self.kernel == "precomputed"
        if not self.tol > 0:
            raise InvalidInput(f"tol must be positive, not {self.tol}")
        if precomputed and X.shape[0] != X.shape[1]:
            raise InvalidInput(f"a precomputed kernel matrix must be square, not {X.shape[0]} × {X.shape[1]}")
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if weights.shape != y.shape or not np.all((weights >= 0) & (weights < np.inf)) or not weights.any():
            raise InvalidInput("sample_weight must have one finite weight a row, none negative, and not all zero")
        # A class whose rows all have weight 0 is not counted as a class, so those rows are removed first.
        self._rows = np.flatnonzero(weights)
        self.classes_, class_indices = np.unique(y[self._rows], return_inverse=True)
        data = Dataset(as_dense(X) if precomputed else as_matrix(X), y, precomputed=precomputed).take(self._rows)
        weights = weights[self._rows]
        settings = {name: getattr(self, name) for name in ("loss", "C", "kernel", "degree", "coef0", "intercept")}
        settings["gamma"] = resolve_gamma(self.gamma, self.kernel, data.X, weights)
        class_weights = compute_class_weight(self.class_weight, classes=self.classes_, y=data.y, sample_weight=weights)
        weights = weights * class_weights[class_indices]

        training_set = TrainingSet(data, weights, self.multiclass, settings)
        certificates, support_masks, projection_sizes = [], [], []

        def solve_part(part: BinarySubproblem) -> Solution:
            problem = training_set.build_problem(part)
            solution, certificate = self._solve_to_tolerance(solver, problem)
            projection_sizes.append(problem.projection_size)
            certificates.append(certificate)
            support_masks.append(get_support_mask(solution))
            return solution

        solutions = map(solve_part, track_progress(training_set.parts, "binary problem"))
        self._classifier = TrainedClassifier.from_solutions(training_set, solutions)
        self.certificates_, self.projection_size_ = certificates, max(projection_sizes)
        self.certificate_ = max(certificates, key=lambda certificate: certificate.gap)
        if not self.certificate_.gap <= self.tol:
            message = f"{solver.label} was certified to a gap of {self.certificate_.gap:.1e} only, not {self.tol:g}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        support = merge_support_rows(self._parts, support_masks)
        self.support_ = None if support is None else self._rows[support]
        self.intercept_ = self._get_sign() * self._classifier.intercepts
        return self

    def _solve_to_tolerance(self, solver: Solver, problem: Problem) -> tuple[Solution, Certificate]:
        results = []
        tighter_tolerances = [] if solver.is_iterative else [tol for tol in solver.ladder if tol < self.tol]
        for tol in [self.tol, *tighter_tolerances]:
            solution = solve(problem, solver, tol)
            if solution.status == Status.INFEASIBLE:
                from ..analysis.optimum import analyze

                analyze(problem)  # raises NotSeparable, with the proof, if the claim is true
                continue
            certificate = certify(problem, solution)
            if not certificate.defect:
                results.append((solution, certificate))
            if certificate.gap <= self.tol:
                break
        if not results:
            raise InvalidInput(f"{solver.label} gave no usable solution; `svmbench conform` can find the cause")
        return min(results, key=lambda result: result[1].gap)

    @property
    def solutions_(self) -> list[Solution]:
        """Built on first use, since together they have each training row many times."""
        check_is_fitted(self)
        return self._classifier.solutions

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only for the linear kernel")
        return self._get_sign() * self._classifier.w

    @property
    def _parts(self) -> list[BinarySubproblem]:
        return self._classifier.training_set.parts

    def _get_sign(self) -> float:
        """A Solution is positive for the larger label, but SVC's pairs among many classes are for the smaller."""
        return -1.0 if len(self._parts) > 1 and self._parts[0].negative is not None else 1.0

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes. For more, a column a class: its f(x) under `ovr`, and SVC's score under `ovo`.

        That score is the class's votes, plus its summed decision values mapped into (−1/3, 1/3).
        """
        values = self._compute_decision_values(X)
        return np.asarray(values[0]) if len(self.classes_) == 2 else compute_tie_broken_scores(self._parts, values)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row. As in SVC, tied votes go to the smallest label, whatever `decision_function` adds."""
        values = self._compute_decision_values(X)
        return np.asarray(self.classes_[compute_class_scores(self._parts, values).argmax(axis=1)])

    def _compute_decision_values(self, X: Any) -> Array:
        check_is_fitted(self)
        X = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))
        return self._classifier.compute_decision_values(X[:, self._rows] if self.kernel == "precomputed" else X)
