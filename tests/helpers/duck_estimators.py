"""Estimators with the interface of scikit-learn's and no base class. They need only NumPy, in Python 3.10 or later."""

import numpy as np


class PairwiseClassifier:
    """A C-SVC by SMO with the maximal violating pair. Its support vectors are in row order, not grouped by class."""

    def __init__(self, C=1.0, kernel="rbf", gamma="scale", tol=1e-3, max_iter=1000, intercept_sign=1):
        self.C, self.kernel, self.gamma, self.tol, self.max_iter = C, kernel, gamma, tol, max_iter
        self.intercept_sign = intercept_sign

    def compute_kernel(self, A, B):
        if self.kernel == "linear":
            return A @ B.T
        return np.exp(-self.resolved_gamma * ((A[:, None] - B[None]) ** 2).sum(axis=2))

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self.resolved_gamma = 1 / (X.shape[1] * X.var()) if self.gamma == "scale" else self.gamma
        signs, K = np.where(y == self.classes_[1], 1.0, -1.0), self.compute_kernel(X, X)
        bounds = signs * self.C * (1 if sample_weight is None else sample_weight)
        lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
        beta, gradient = np.zeros(len(y)), signs.copy()
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            i = np.where(beta < upper, gradient, -np.inf).argmax()
            j = np.where(beta > lower, gradient, np.inf).argmin()
            if gradient[i] - gradient[j] <= self.tol:
                break
            newton_step = (gradient[i] - gradient[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
            step = min(newton_step, upper[i] - beta[i], beta[j] - lower[j])
            beta[i], beta[j] = beta[i] + step, beta[j] - step
            gradient -= step * (K[i] - K[j])
        self.support_ = np.flatnonzero(beta)
        self.support_vectors_, self.dual_coef_ = X[self.support_], beta[None, self.support_]
        self.intercept_ = np.array([self.intercept_sign * (gradient[i] + gradient[j]) / 2])
        return self

    def decision_function(self, X):
        return self.compute_kernel(X, self.support_vectors_) @ self.dual_coef_[0] + self.intercept_


class NewtonClassifier:
    """A linear SVC with the squared hinge loss, in LIBLINEAR's scale, and a free intercept. It has no `tol`."""

    def __init__(self, C=1.0, loss="squared_hinge", fit_intercept=True):
        self.C, self.loss, self.fit_intercept = C, loss, fit_intercept

    def fit(self, X, y):
        A = np.c_[X, np.full(len(X), float(self.fit_intercept))]
        penalty, v = np.diag(np.r_[np.ones(X.shape[1]), not self.fit_intercept]), np.zeros(A.shape[1])
        for _ in range(50):
            rows = y * (A @ v) < 1
            v = np.linalg.solve(penalty + 2 * self.C * A[rows].T @ A[rows], 2 * self.C * A[rows].T @ y[rows])
        self.coef_, self.intercept_ = v[None, :-1], v[-1:]
        return self
