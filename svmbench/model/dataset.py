"""The rows and labels of a data source, with a record of their preprocessing."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..numerics.arrays import Array, Indices, Matrix, as_dense, as_matrix
from .formulations.formulation import Task

MAX_DESCRIBED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − centre) / width for each feature, as fitted on a training set. Sparse X stays sparse if centre is 0."""

    method: str
    centre: Array = field(repr=False)
    width: Array = field(repr=False)

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X) and not self.centre.any():
            X = sparse.csr_array(X)
            return as_matrix(sparse.csr_array((X.data / self.width[X.indices], X.indices, X.indptr), shape=X.shape))
        return (as_dense(X) - self.centre) / self.width


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training set, and optionally its test set.

    Parameters
    ----------
    X
        (n, d), dense or CSR. If `precomputed`, the (n, n) kernel matrix.
    y
        (n,) labels as in the source, or ±1 if `positive` is set.
    name
        The name that tables and problem ids show.
    precomputed
        Whether `X` is a kernel matrix. `test.X` then contains kernel values against the n training rows.
    test
        The test set.
    features
        The names of the columns of `X`, if the source is a table.
    label
        The name of the label column, if the source is a table.
    positive
        The source's label that was encoded as +1.
    scaling
        The scaling that was applied to `X`.
    first_index
        The index of the first column of `X` in a LIBSVM file. Such a file does not state its column count.
    notes
        What loading omitted or changed.
    task
        "classification"; "regression" if `y` has real-valued targets; or "outlier detection" if it is to be ignored.
    """

    X: Matrix = field(repr=False)
    y: NDArray[Any] = field(repr=False)
    name: str = ""
    precomputed: bool = False
    test: Dataset | None = None
    features: tuple[str, ...] | None = field(default=None, repr=False)
    label: str | None = None
    positive: Any = None
    scaling: Scaling | None = None
    first_index: int | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    task: str = Task.CLASSIFICATION

    def take(self, rows: Indices) -> Dataset:
        """Return the data set restricted to the training `rows`, with all test rows."""
        if not self.precomputed:
            return replace(self, X=self.X[rows], y=self.y[rows])
        test = self.test and replace(self.test, X=self.test.X[:, rows])
        return replace(self, X=self.X[np.ix_(rows, rows)], y=self.y[rows], test=test)

    def add_note(self, note: str) -> Dataset:
        return replace(self, notes=(*self.notes, note))

    def describe(self) -> str:
        """Return a one-line summary of the shape, the classes and the preprocessing."""
        row_count, column_count = self.X.shape
        features = "1 feature" if column_count == 1 else f"{column_count} features"
        items = [f"{row_count} rows", "a precomputed kernel" if self.precomputed else features]
        if self.label is not None:
            items.append(f"label {self.label}")
        if self.task == Task.REGRESSION:
            items.append(f"targets from {self.y.min():.4g} to {self.y.max():.4g}")
        elif self.task == Task.CLASSIFICATION:
            items.append(self._describe_classes())
        if self.test:
            items.append(f"{len(self.test.y)} test rows")
        items.append(f"{self.scaling.method} scaling" if self.scaling else "not scaled")
        prefix = f"{self.name}: " if self.name else ""
        return "; ".join([prefix + ", ".join(items), *self.notes])

    def _describe_classes(self) -> str:
        classes, counts = np.unique(self.y, return_counts=True)
        if len(classes) == 2:
            negative, positive = classes if self.positive is None else ("the rest", self.positive)
            return f"positive class {positive} ({counts[1]}) against {negative} ({counts[0]})"
        labels = " ".join(map(str, classes[:MAX_DESCRIBED_CLASSES]))
        if len(classes) > MAX_DESCRIBED_CLASSES:
            labels += " …"
        return f"{len(classes)} {'class' if len(classes) == 1 else 'classes'} ({labels})"
