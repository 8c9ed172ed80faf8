"""The overhead of each adapter over a direct call of its library, on the same X and y, at the library's defaults."""

import os
import time
import warnings
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import osqp
import piqp
from scipy import optimize, sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import svmbench as sb
from svmbench.numerics.resources import THREADS_VARIABLE

GAMMA, REPEATS = 0.02, 7


# Each direct call is what a user would write. It returns b, to show that it solved the same problem.


def build_primal_qp(X, y):
    n, d = X.shape
    P = sparse.diags(np.r_[np.ones(d), np.zeros(n + 1)], format="csc")
    A = sparse.hstack([sparse.csc_matrix(y[:, None] * np.c_[X, np.ones(n)]), sparse.eye(n, format="csc")], format="csc")
    return P, np.r_[np.zeros(d + 1), np.ones(n)], A


def build_hessian(X, y):
    return rbf_kernel(X, gamma=GAMMA) * np.outer(y, y)


def run_osqp(*qp):
    model = osqp.OSQP(algebra="builtin")
    model.setup(*qp, verbose=False)
    return model.solve(raise_error=False)


def solve_osqp_primal(X, y):
    (n, d), (P, q, A) = X.shape, build_primal_qp(X, y)
    A = sparse.vstack([A, sparse.eye(n, n + d + 1, d + 1)], format="csc")
    return run_osqp(P, q, A, np.r_[np.ones(n), np.zeros(n)], np.full(2 * n, np.inf)).x[d]


def solve_osqp_dual(X, y):
    n = len(y)
    A = sparse.vstack([sparse.csc_matrix(y), sparse.eye(n)], format="csc")
    P = sparse.csc_matrix(np.triu(build_hessian(X, y)))
    return run_osqp(P, -np.ones(n), A, np.zeros(n + 1), np.r_[0, np.ones(n)]).y[0]


def solve_piqp_primal(X, y):
    (n, d), (P, q, A), model = X.shape, build_primal_qp(X, y), piqp.SparseSolver()
    model.setup(P=P, c=q, G=A, h_l=np.ones(n), x_l=np.r_[np.full(d + 1, -np.inf), np.zeros(n)])
    model.solve()
    return model.result.x[d]


def solve_piqp_dual(X, y):
    n, model = len(y), piqp.DenseSolver()
    model.setup(
        P=build_hessian(X, y).T, c=-np.ones(n), A=y[None].copy(), b=np.zeros(1), x_l=np.zeros(n), x_u=np.ones(n)
    )
    model.solve()
    return model.result.y[0]


def solve_cvxpy_primal(X, y):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    constraints = [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0]
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), constraints).solve("CLARABEL", max_threads=1)
    return b.value


def solve_cvxpy_dual(X, y):
    alpha = cp.Variable(len(y))
    constraints, objective = (
        [y @ alpha == 0, alpha >= 0, alpha <= 1],
        cp.quad_form(alpha, build_hessian(X, y), True) / 2,
    )
    cp.Problem(cp.Minimize(objective - cp.sum(alpha)), constraints).solve("CLARABEL", max_threads=1)
    return constraints[0].dual_value


def run_scipy(H, row, **arguments):
    constraint, start = optimize.LinearConstraint(row, 0, 0), np.zeros(len(H))
    objective, gradient = (lambda a: a @ (H @ a / 2 - 1)), (lambda a: H @ a - 1)
    return optimize.minimize(
        objective, start, jac=gradient, bounds=optimize.Bounds(0, 1), constraints=constraint, **arguments
    )


def solve_slsqp(X, y):
    return -run_scipy(build_hessian(X, y), y[None], method="SLSQP").multipliers[0]


def solve_trust_constr(X, y):
    # Its number of iterations changes with the last bit of H, and the linear kernel gives both sides the same bits.
    H = X @ X.T * np.outer(y, y)
    return run_scipy(H, sparse.csr_matrix(y), method="trust-constr", hess=lambda a: H).v[0][0]


def solve_onedal(X, y):
    from sklearnex.svm import SVC

    return SVC(gamma=GAMMA, n_jobs=1).fit(X, y).intercept_[0]


RBF, PENALIZED = {"kernel": "rbf", "gamma": GAMMA}, {"intercept": "penalized", "C": 10}
CASES = [
    ("osqp", 1500, {}, solve_osqp_primal),
    ("osqp", 800, RBF, solve_osqp_dual),
    ("piqp", 1500, {}, solve_piqp_primal),
    ("piqp", 900, RBF, solve_piqp_dual),
    ("cvxpy", 1000, {}, solve_cvxpy_primal),
    ("cvxpy", 500, RBF, solve_cvxpy_dual),
    ("scipy", 200, RBF, solve_slsqp),
    ("scipy[method=trust-constr,form=dual]", 100, {}, solve_trust_constr),
    ("libsvm", 3500, RBF, lambda X, y: SVC(gamma=GAMMA).fit(X, y).intercept_[0]),
    (
        "libsvm[gram=true]",
        3500,
        RBF,
        lambda X, y: SVC(kernel="precomputed").fit(rbf_kernel(X, gamma=GAMMA), y).intercept_[0],
    ),
    ("liblinear", 4600, PENALIZED, lambda X, y: LinearSVC(loss="hinge", C=10, random_state=0).fit(X, y).intercept_[0]),
]
if find_spec("sklearnex") is not None:
    CASES.append(("onedal", 2500, RBF, solve_onedal))


def measure_overhead(data, spec, n, settings, solve_directly):
    rows = np.linspace(0, len(data.y) - 1, n, dtype=int)
    problem = sb.Problem(data.X[rows], data.y[rows], **settings)
    X, y = problem.X.copy(), problem.y.copy()
    calls, times = [lambda: solve_directly(X, y), lambda: sb.solve(problem, spec).b], [[], []]
    library_b, adapter_b = (call() for call in calls)
    if abs(library_b - adapter_b) > 0.01 * abs(library_b):
        raise SystemExit(f"{spec} found b = {adapter_b}, and its library found {library_b}")
    for _ in range(REPEATS):
        for call, seconds in zip(calls, times, strict=True):
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
    library_seconds, adapter_seconds = map(min, times)
    return {
        "solver": f"`{spec}`",
        "problem": f"{n} rows, {problem.kernel}",
        "direct (ms)": f"{1000 * library_seconds:.0f}",
        "adapter (ms)": f"{1000 * adapter_seconds:.0f}",
        "overhead": f"{adapter_seconds / library_seconds - 1:+.0%}",
    }


if __name__ == "__main__":
    os.environ[THREADS_VARIABLE] = "1"
    threadpool_limits(1)
    warnings.simplefilter("ignore")
    spambase = sb.load("spambase", scale="standard")
    print(tabulate([measure_overhead(spambase, *case) for case in CASES], "keys", "github", disable_numparse=True))
