"""Time and memory of `sb.analyze`, compared with a peer that only solves. Data comes from $SVMBENCH_DATA.

`python benchmarks/analysis.py [TABLE]...` prints the tables `analysis`, `free-rows` and `classifier`; by default all.
"""

import os
import pickle
import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.svm import SVC
from tabulate import tabulate

import svmbench as sb

CASES = [
    ("a9a", "linear", "cvxpy[solver=CLARABEL]"),
    ("a9a", "rbf", "libsvm"),
    ("reuters_acq", "linear", None),
    ("leu", "linear", None),
    ("skin_nonskin", "linear", None),
]


def time_call(call, problem):
    call(problem.take(np.linspace(0, problem.n - 1, min(problem.n, 3000), dtype=int)))  # imports and compilation
    start = time.perf_counter()
    result = call(problem)
    return result, time.perf_counter() - start


def measure_dataset(name, kernel, peer):
    data = sb.load(name)
    return measure_analysis(name, sb.Problem(data.X, data.y, kernel=kernel), peer)


def measure_free_rows(row_count):
    """About half of these noisy rows are free support vectors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 20))
    y = np.sign(X @ rng.normal(size=20) / 20**0.5 + 0.7 * rng.normal(size=row_count))
    return measure_analysis("noisy plane, C = 100", sb.Problem(X, y, C=100, kernel="rbf"), None)


def measure_analysis(name, problem, peer):
    optimum, seconds = time_call(sb.analyze, problem)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    record = optimum.build_row()
    row = {
        "data": f"{name}, {problem.kernel}",
        "rows × features": f"{problem.n} × {problem.d}",
        "analysis": f"{seconds:.2g} s",
        "memory": f"{peak_bytes / 1e9:.2f} GB",
        "free rows": optimum.certificate.n_free,
        "gap": f"{record['reference_gap']:.0e}",
        "essential, optional, undecided": "{n_essential}, {n_optional}, {n_undecided}".format(**record),
    }
    if peer:
        _, seconds = time_call(lambda instance: sb.solve(instance, peer), problem)
        row["peer's solve"] = f"{seconds:.2g} s (`{peer}`)"
    return row


def measure_classifier(model):
    data = sb.load("letter", scale="minmax")
    model.fit(data.X, data.y)
    row_seconds = min(timeit.repeat(lambda: model.predict(data.X[:1]), number=10, repeat=20)) / 10
    batch_seconds = min(timeit.repeat(lambda: model.predict(data.X[:1000]), number=1, repeat=3))
    return {
        "letter, 26 classes": type(model).__name__,
        "pickle": f"{len(pickle.dumps(model)) / 1e6:.1f} MB",
        "one row": f"{row_seconds * 1e3:.2g} ms",
        "1,000 rows": f"{batch_seconds * 1e3:.0f} ms",
    }


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    tables = {
        "analysis": (measure_dataset, CASES),
        "free-rows": (measure_free_rows, [(20_000,)]),
        "classifier": (measure_classifier, [(SVC(),), (sb.CertifiedSVC(),)]),
    }
    for measure, cases in [tables[name] for name in sys.argv[1:] or tables]:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            rows = list(pool.map(measure, *zip(*cases, strict=True)))
        print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True), end="\n\n")
