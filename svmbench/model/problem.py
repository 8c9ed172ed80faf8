"""An SVM training problem: validated once, then read-only."""

from collections.abc import Mapping
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidInput, build_unknown_name_error
from ..kernels.functions import KERNELS, Kernel, as_square_matrix, require_convex
from ..kernels.gram_projection import validate_gram
from ..numerics.arrays import MAX_VALUE, Array, Indices, Matrix, as_dense, as_matrix, as_number, freeze_array
from .formulations import DEFAULT_FORMULATION, FORMULATIONS
from .formulations.formulation import INTERCEPTS, LOSSES, FormInputs, Task
from .gamma import resolve_gamma
from .standard_form import StandardForm
from .validation import (
    MIN_NU,
    apply_class_weight,
    encode_targets,
    validate_nu,
    validate_parameters,
    validate_sample_weight,
)

__all__ = ["INTERCEPTS", "LOSSES", "Problem"]


class Problem:
    """Minimise ½‖w‖² plus the loss; docs/mathematics.md states each form.

    Parameters
    ----------
    X
        (n, d) array, sparse matrix or DataFrame. For `kernel="precomputed"`, the (n, n) kernel matrix.
    y
        (n,) labels of two classes. The larger label is the positive class. For regression, the targets.
        "one-class" ignores it.
    loss
        "hard", "l1" (hinge) or "l2" (squared hinge).
    C
        The factor on the loss. `loss="hard"`, "nu-svc" and "one-class" ignore it.
    kernel
        "linear", "rbf", "poly", "sigmoid" or "precomputed". An indefinite kernel matrix is rejected, but a
        precomputed one of float32 values, whose rounding explains the defect, is replaced by the nearest valid one.
    gamma
        A positive number, "scale" or "auto", as in scikit-learn. It is resolved to a number once.
    degree
        The exponent of the "poly" kernel.
    coef0
        The constant term of the "poly" and "sigmoid" kernels.
    intercept
        "free", "none" (b = 0) or "penalized" (adds ½b² to the objective).
    sample_weight
        (n,) non-negative factors on `C`, or one for all rows. A row of weight 0 is excluded.
    class_weight
        "balanced", or a mapping from label to a factor on `C`. Only for classification.
    formulation
        "c-svc", "epsilon-svr", "nu-svr", "nu-svc" or "one-class".
    nu
        In (0, 1], for "nu-svr", "nu-svc" and "one-class": the fraction of the total weight that Σα amounts to.
    epsilon
        The half-width of the tube in which "epsilon-svr" has no loss.

    Attributes
    ----------
    X
        Dense or CSR, in float64. A precomputed kernel matrix is dense.
    y
        (n,) of ±1, or the targets; all 1 for "one-class".
    classes
        The labels that −1 and +1 encode; empty for regression.
    weights
        (n,): each row's `sample_weight` times its class weight.
    columns
        The column names of `X`, if it was a DataFrame.
    projection_size
        The largest change that this replacement made to an entry of a precomputed matrix; 0 without one.
    """

    X: Matrix
    y: Array
    sample_weight: Array
    weights: Array
    classes: NDArray[Any]
    columns: tuple[Any, ...] | None
    loss: str
    C: float
    kernel: str
    gamma: float
    degree: int
    coef0: float
    intercept: str
    formulation: str
    nu: float
    epsilon: float
    projection_size: float

    def __init__(
        self,
        X: Any,
        y: Any = None,
        loss: str = "l1",
        C: float = 1.0,
        kernel: str = "linear",
        *,
        gamma: float | str | None = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        intercept: str = "free",
        sample_weight: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        formulation: str = DEFAULT_FORMULATION,
        nu: float = 0.5,
        epsilon: float = 0.1,
    ) -> None:
        for kind, name, choices in (
            ("formulation", formulation, tuple(FORMULATIONS)),
            ("loss", loss, LOSSES),
            ("kernel", kernel, KERNELS),
            ("intercept", intercept, INTERCEPTS),
        ):
            if not isinstance(name, str) or name not in choices:
                raise build_unknown_name_error(kind, name, choices)
        columns = tuple(X.columns) if hasattr(X, "columns") and kernel != "precomputed" else None
        X = as_square_matrix(X) if kernel == "precomputed" else as_matrix(X)
        definition = FORMULATIONS[formulation]
        nu, epsilon = validate_parameters(definition, loss, intercept, nu, epsilon, class_weight)
        classes, y = encode_targets(definition, y, X.shape[0])
        sample_weight = validate_sample_weight(sample_weight, len(y))
        weights = sample_weight
        if definition.task == Task.CLASSIFICATION:
            weights = apply_class_weight(sample_weight, y, classes, class_weight)
        elif not weights.any():
            raise InvalidInput("every row has weight 0")
        if as_number("degree", degree, positive=True) % 1:
            raise InvalidInput(f"degree must be a whole number, not {degree}")
        projection_size = 0.0
        if kernel == "precomputed":
            X, projection_size = validate_gram(as_dense(X), weights.nonzero()[0])
        self._set_fields(
            X=X,
            y=y,
            sample_weight=sample_weight,
            weights=weights,
            classes=classes,
            columns=columns,
            loss=loss,
            C=np.inf if loss == "hard" and np.inf == C else as_number("C", C, positive=True),
            kernel=kernel,
            gamma=resolve_gamma(gamma, kernel, X, sample_weight),
            degree=int(degree),
            coef0=as_number("coef0", coef0),
            intercept=intercept,
            formulation=formulation,
            nu=nu,
            epsilon=epsilon,
            projection_size=projection_size,
        )
        definition.validate(self._get_form_inputs())
        if kernel == "poly":
            with np.errstate(over="ignore"):
                if not np.abs(self.k.diagonal(X)).max() < MAX_VALUE**2:
                    raise InvalidInput("the polynomial kernel overflows; scale X, or lower gamma or degree")
        if not self.k.is_always_convex and kernel != "precomputed":
            require_convex(self.k, self.active.X)

    def _set_fields(self, **fields: Any) -> None:
        for name in ("X", "y", "sample_weight", "weights", "classes"):
            freeze_array(fields[name])
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Problem is read-only; problem.replace({name}=...) returns a modified copy")

    def __getstate__(self) -> dict[str, Any]:
        fields = vars(self)
        return {name: fields[name] for name in Problem.__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_fields(**state)

    def __copy__(self) -> Problem:
        """Return the same problem without its cached properties."""
        copy = object.__new__(Problem)
        vars(copy).update(self.__getstate__())
        return copy

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        storage = " sparse" if self.is_sparse else ""
        projection = f", projected by {self.projection_size:.1e}" if self.projection_size else ""
        return f"Problem({self.n} × {self.d}{storage}{projection}, {settings})"

    @property
    def note(self) -> str:
        """What was done to a precomputed kernel matrix; empty if it is used as given."""
        if not self.projection_size:
            return ""
        return (
            "rounding, as in float32, left the kernel matrix asymmetric or indefinite; the results are for the "
            f"nearest valid one, whose entries differ by {self.projection_size:.1e} at most"
        )

    @property
    def n(self) -> int:
        return int(self.X.shape[0])

    @property
    def d(self) -> int:
        return int(self.X.shape[1])

    @property
    def task(self) -> Task:
        return FORMULATIONS[self.formulation].task

    @property
    def labels(self) -> NDArray[Any]:
        """(n,): y as it was given."""
        return self.y if self.task == Task.REGRESSION else self.classes[(self.y > 0).astype(int)]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether costs differ from C. The hard margin has no costs, so only zero weights count there."""
        return bool(np.any(self.weights == 0 if self.loss == "hard" else self.weights != 1))

    @cached_property
    def k(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.degree, self.coef0)

    @property
    def feature_dimension(self) -> float:
        """The length of φ(x), or an upper bound on it."""
        if self.kernel == "poly":
            # φ has the monomials of exactly `degree`; a non-zero coef0 acts as one more variable.
            variable_count = self.d if self.coef0 == 0 else self.d + 1
            return comb(variable_count + self.degree - 1, self.degree)
        return self.d if self.kernel == "linear" else np.inf

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's scalar arguments that affect this problem. Problem ids store the keys, in this order."""
        settings: dict[str, Any] = {} if self.formulation == DEFAULT_FORMULATION else {"formulation": self.formulation}
        settings["loss"] = self.loss
        if self.loss != "hard":
            settings |= {name: getattr(self, name) for name in FORMULATIONS[self.formulation].parameters}
        settings["kernel"] = self.kernel
        if self.kernel in ("rbf", "poly", "sigmoid"):
            settings["gamma"] = self.gamma
        if self.kernel == "poly":
            settings["degree"] = self.degree
        if self.kernel in ("poly", "sigmoid"):
            settings["coef0"] = self.coef0
        settings["intercept"] = self.intercept
        return settings

    @cached_property
    def form(self) -> StandardForm:
        """The quadratic program that the certificate and svmbench's own solvers read."""
        return FORMULATIONS[self.formulation].build_standard_form(self._get_form_inputs())

    def _get_form_inputs(self) -> FormInputs:
        return FormInputs(self.y, self.weights, self.loss, self.C, self.nu, self.epsilon)

    @property
    def costs(self) -> Array:
        """C_i; infinite for the hard margin, and 0 on rows of weight 0."""
        return self.form.costs[: self.n]

    @property
    def box(self) -> Array:
        """The upper bound on each α_i; for regression, on the size of each `dual_coef`."""
        return self.form.upper_bounds[: self.n]

    @property
    def ridge(self) -> Array:
        """The term that the dual adds to the diagonal of Q: 1 / C_i for `l2`, else 0."""
        return self.form.ridge[: self.n]

    @cached_property
    def active_rows(self) -> Indices:
        return self.weights.nonzero()[0]

    @property
    def active(self) -> Problem:
        """This problem without its rows of weight 0."""
        return self if len(self.active_rows) == self.n else self.take(self.active_rows)

    def scatter_active_values(self, values: Array) -> Array:
        """Expand `values`, one for each row or each variable of `active`, with 0 for the rows of weight 0."""
        by_side = np.reshape(values, (-1, len(self.active_rows)))
        scattered = np.zeros((len(by_side), self.n))
        scattered[:, self.active_rows] = by_side
        return scattered.ravel()

    def gram(self, rows: Indices | None = None, columns: Indices | None = None) -> Array:
        """Return a new array of K(x_i, x_j), without the 1 that `intercept="penalized"` adds.

        Parameters
        ----------
        rows, columns
            The indices i and j. None selects all n.
        """
        if self.kernel == "precomputed":
            all_indices = np.arange(self.n)
            block = np.ix_(all_indices if rows is None else rows, all_indices if columns is None else columns)
            return np.asarray(self.X[block])
        A = self.X if rows is None else self.X[rows]
        if columns is rows:
            return self.k.matrix(A, A)
        return self.k.matrix(A, self.X if columns is None else self.X[columns])

    def take(self, rows: Indices, weights: Array | None = None) -> Problem:
        """Return the problem on a subset of the rows, with the same gamma.

        Parameters
        ----------
        rows
            The indices of the subset.
        weights
            One weight for each of `rows`, replacing its sample and class weights.
        """
        X = self.gram(rows, rows) if self.kernel == "precomputed" else self.X[rows]
        if self.is_sparse:
            X = as_matrix(X)
        if weights is not None:
            return self._copy_with(X=X, y=self.y[rows], sample_weight=weights, weights=weights)
        return self._copy_with(X=X, y=self.y[rows], sample_weight=self.sample_weight[rows], weights=self.weights[rows])

    def to_dense(self) -> Problem:
        return self._copy_with(X=as_dense(self.X)) if self.is_sparse else self

    def replace(self, **changes: Any) -> Problem:
        """Return a validated copy with some of the constructor's arguments changed.

        Parameters
        ----------
        **changes
            Arguments of `Problem`. `gamma` keeps its resolved value unless it is among them, and a `class_weight`
            multiplies the current weights.
        """
        loss = changes.get("loss", self.loss)
        if changes.keys() <= {"C", "loss"} and loss != "hard" and loss in FORMULATIONS[self.formulation].losses:
            return self._copy_with(**changes | {"C": as_number("C", changes.get("C", self.C), positive=True)})
        arguments: dict[str, Any] = {
            "X": self.X,
            "y": self.labels,
            "C": self.C,
            "nu": self.nu,
            "epsilon": self.epsilon,
            "degree": self.degree,
            "coef0": self.coef0,
            "sample_weight": self.sample_weight,
        }
        arguments |= self.settings | changes
        if "sample_weight" in changes:
            copy = Problem(**arguments)
        else:
            # The current class weights affect the costs and the feasible nu, but not gamma.
            nu, arguments["nu"] = validate_nu(arguments["nu"]), MIN_NU
            unweighted = Problem(**arguments)
            weights = self.weights
            if unweighted.task == Task.CLASSIFICATION:
                weights = apply_class_weight(weights, unweighted.y, unweighted.classes, changes.get("class_weight"))
            copy = unweighted._copy_with(weights=weights, nu=nu)
            FORMULATIONS[copy.formulation].validate(copy._get_form_inputs())
        if "X" in changes:
            return copy
        return copy._copy_with(columns=self.columns, projection_size=self.projection_size + copy.projection_size)

    def _copy_with(self, **fields: Any) -> Problem:
        """Return a copy with `fields` replaced, without validation."""
        copy = object.__new__(Problem)
        copy._set_fields(**self.__getstate__() | fields)
        return copy
