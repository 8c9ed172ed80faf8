"""LIBSVM's model file. It does not record C, nu, epsilon or class weights, nor which rows were support vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, spatial

from ..errors import InvalidInput
from ..model.formulations import FORMULATIONS
from ..model.formulations.formulation import Task
from ..numerics.arrays import Array, Indices, Matrix
from .libsvm_conventions import SVM_TYPES
from .model_text import parse_labels, parse_sparse_vectors, report_damaged_file, split_sections

# In the order of svm-train's option -t.
KERNEL_TYPES = {name: name.removesuffix("nomial") for name in ("linear", "polynomial", "rbf", "sigmoid", "precomputed")}
MAX_PRINT_ERROR = 1e-5  # the relative error of a feature in a model file; some programs print six digits
MAX_SCALING_ERROR = 1e-12  # relative to a feature's largest value; scaling can leave a rounding error in place of 0


@dataclass(frozen=True)
class LibsvmModel:
    """vectors: (m, ·) with the file's own feature numbers as columns. coefficients: (classes − 1, m).

    A regression or one-class model has no `labels`, one row of coefficients, and `class_indices` of 0.
    """

    formulation: str
    labels: list[Any]
    kernel: dict[str, Any]
    rho: Array
    class_indices: Indices
    coefficients: Array
    vectors: Matrix

    @classmethod
    def parse(cls, text: str) -> LibsvmModel:
        with report_damaged_file("LIBSVM"):
            header, lines = split_sections(text, "SV")
            if (svm_type := header["svm_type"][0]) not in SVM_TYPES:
                raise InvalidInput(f"the model's svm_type is {svm_type}, which is none of {', '.join(SVM_TYPES)}")
            formulation = SVM_TYPES[svm_type]
            kernel: dict[str, Any] = {"kernel": KERNEL_TYPES[header["kernel_type"][0]]}
            kernel |= {name: float(header[name][0]) for name in ("gamma", "degree", "coef0") if name in header}
            labels, counts = [], np.array(header.get("total_sv", [len(lines)]), dtype=int)
            if FORMULATIONS[formulation].task == Task.CLASSIFICATION:
                labels, counts = parse_labels(header), np.array(header["nr_sv"], dtype=int)
            k, rho = len(labels) or 2, np.array(header["rho"], dtype=float)
            if counts.sum() != len(lines) or len(rho) != k * (k - 1) // 2 or not text.endswith("\n"):
                raise ValueError(f"it is truncated, or its header does not fit its {len(lines)} support vectors")
            coefficients = np.array([line[: k - 1] for line in lines], dtype=float).reshape(len(lines), k - 1).T
            vectors = parse_sparse_vectors([line[k - 1 :] for line in lines])
            class_indices = np.repeat(np.arange(len(labels) or 1), counts)
            return cls(formulation, labels, kernel, rho, class_indices, coefficients, vectors)

    def find_support_rows(
        self, X: Matrix, class_indices: Indices, targets: Array | None, serials: Sequence[int | str] | None = None
    ) -> Indices:
        """The row of X behind each support vector. `class_indices` gives each row's index in `labels`.

        `targets` are used for regression only. `serials` are the serial numbers of the rows of a precomputed kernel, by
        default 1 to n.
        """
        if self.kernel["kernel"] == "precomputed":
            return self._match_serials(class_indices, range(1, len(class_indices) + 1) if serials is None else serials)
        for first_index in (1, 0):  # the number of the first feature
            if self.vectors.shape[1] <= first_index + X.shape[1] and not self.vectors[:, :first_index].nnz:
                vectors = self.vectors[:, first_index:]
                vectors.resize(len(self.class_indices), X.shape[1])
                if (rows := _match_rows(sparse.csr_array(X), class_indices, vectors, self.class_indices)) is not None:
                    if targets is not None and FORMULATIONS[self.formulation].task == Task.REGRESSION:
                        return _assign_by_target(sparse.csr_array(X), rows, self.coefficients[0], targets)
                    return rows
        raise InvalidInput(
            "the model's support vectors are not all rows of this data; "
            "give the data that it was trained on, scaled as it was then (--scale; R's default is sample-standard)"
        )

    def decode_factor(self, X: Matrix, y: NDArray[Any]) -> LibsvmModel:
        """This model with the labels of `y`, if its own are R's codes for them: 1 for the first level, and so on.

        The levels are usually the sorted labels, but their order depends on the locale, and can be set. So the support
        vectors confirm that order, or else determine another.
        """
        levels, level_indices = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
        codes = np.arange(1, len(levels) + 1)
        is_coded = sorted(self.labels) == codes.tolist() != levels.tolist()
        if not is_coded or len(y) != X.shape[0] or self.kernel["kernel"] == "precomputed":
            return self
        order = np.array(self.labels) - 1
        try:
            self.find_support_rows(X, np.argsort(order)[level_indices], None)
        except InvalidInput:
            unlabelled = replace(self, class_indices=0 * self.class_indices)
            rows = unlabelled.find_support_rows(X, 0 * level_indices, None)
            counts = np.zeros((len(levels), len(levels)))
            np.add.at(counts, (self.class_indices, level_indices[rows]), 1)
            order = optimize.linear_sum_assignment(counts, maximize=True)[1]
        return replace(self, labels=y[np.unique(level_indices, return_index=True)[1][order]].tolist())

    def _match_serials(self, class_indices: Indices, serials: Sequence[int | str]) -> Indices:
        if len(serials) != len(class_indices) or not all(str(serial).isdecimal() for serial in serials):
            raise InvalidInput(f"serials must hold one whole number for each of the {len(class_indices)} rows")
        serial_to_row = {int(serial): row for row, serial in enumerate(serials)}
        rows = np.array([serial_to_row.get(serial, -1) for serial in self.vectors[:, [0]].toarray().ravel()], np.intp)
        # LIBSVM lists each class's support vectors in the order of the training file.
        is_ordered = np.all((np.diff(rows) > 0) | (np.diff(self.class_indices) > 0))
        if np.any(rows < 0) or not np.array_equal(class_indices[rows], self.class_indices) or not is_ordered:
            raise InvalidInput(
                "the serial numbers of the model's support vectors do not match this kernel matrix; give the file that "
                "it was trained on (in Python, with serials=dataset.features unless they run from 1 to n)"
            )
        return rows


def _get_feature_sizes(X: Matrix) -> Array:
    return np.asarray(abs(X).max(axis=0).toarray().ravel())


def _draw_directions(X: Matrix) -> Array:
    """A few random projections distinguish the rows, so a tree finds the nearest for any number of features."""
    sizes = _get_feature_sizes(X)
    return np.random.default_rng(0).normal(size=(X.shape[1], 4)) / np.where(sizes > 0, sizes, 1)[:, None]


def _assign_by_target(X: Matrix, rows: Indices, coefficients: Array, targets: Array) -> Indices:
    """Among equal rows, give the larger coefficient to the larger target. The file does not record the targets.

    Every assignment is the same model, and this one has the largest dual objective.
    """
    groups = np.unique(X @ _draw_directions(X), axis=0, return_inverse=True)[1].ravel()
    dual_coef = np.zeros(len(targets))
    dual_coef[rows] = coefficients
    assigned_rows = np.empty(len(targets), np.intp)
    assigned_rows[np.lexsort((dual_coef, groups))] = np.lexsort((targets, groups))
    return assigned_rows[rows]


def _match_rows(X: Matrix, class_indices: Indices, vectors: Matrix, vector_class_indices: Indices) -> Indices | None:
    """For each vector, a row of its class that equals it as printed. No row is used twice."""
    directions = _draw_directions(X)
    rows = np.zeros(len(vector_class_indices), dtype=np.intp)
    for class_index in np.unique(vector_class_indices):
        members, vector_indices = (
            np.flatnonzero(class_indices == class_index),
            np.flatnonzero(vector_class_indices == class_index),
        )
        points, group = np.unique(X[members] @ directions, axis=0, return_inverse=True)
        unused: list[list[int]] = [[] for _ in points]  # equal rows are interchangeable
        for row, group_index in zip(members[::-1], group.ravel()[::-1], strict=True):
            unused[group_index].append(row)
        ranks = range(1, min(len(points), 16) + 1)
        for i, nearest in zip(
            vector_indices, spatial.KDTree(points).query(vectors[vector_indices] @ directions, ranks)[1], strict=True
        ):
            free_rows = next((unused[group_index] for group_index in nearest if unused[group_index]), None)
            if free_rows is None:
                return None
            rows[i] = free_rows.pop()
    excess = abs(X[rows] - vectors) - MAX_PRINT_ERROR * abs(vectors)
    return rows if np.all(excess.data <= MAX_SCALING_ERROR * _get_feature_sizes(X)[excess.indices]) else None
