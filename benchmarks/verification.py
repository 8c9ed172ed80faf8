"""CPU time and memory of `sb.verify`, beside the fit of the same model, on one thread. Data comes from $SVMBENCH_DATA.

Usage: python benchmarks/verification.py [TEXT]...  With TEXT, only the cases whose name contains it are run.
"""

import os
import sys
import time
import tracemalloc
import warnings

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from peers_cases import load_scaled_data
from scipy import sparse
from sklearn.svm import SVC, SVR, LinearSVC
from tabulate import tabulate

import svmbench as sb

CASES = [
    ("text20k", LinearSVC(loss="hinge", random_state=0)),
    ("text20k", LinearSVC(random_state=0)),
    ("ijcnn1", LinearSVC(loss="hinge", random_state=0)),
    ("usps", LinearSVC()),
    ("skin_nonskin", LinearSVC()),
    ("spambase", SVC(kernel="linear")),
    ("spambase", SVC()),
    ("magic04", SVC()),
    ("ames", SVR()),
    ("letter", SVC()),
    ("letter", LinearSVC()),
]
MIN_TIMING_SECONDS = 1.0


def measure_seconds(call):
    """The least CPU time of one or more calls, and the last result."""
    times = []
    while sum(times) < MIN_TIMING_SECONDS:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def measure_verification(name, estimator):
    X, y = load_scaled_data(name)
    if sparse.issparse(X):  # LIBLINEAR needs 32-bit indices
        X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
    if name == "letter":  # with its 26 classes
        y = sb.load(name).y
    with warnings.catch_warnings(action="ignore"):
        fit_seconds, model = measure_seconds(lambda: estimator.fit(X, y))
    tracemalloc.start()  # this call also loads the compiled loops
    sb.verify(model, X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds, result = measure_seconds(lambda: sb.verify(model, X, y))
    data_bytes = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return {
        "data": name,
        "rows × features": f"{X.shape[0]} × {X.shape[1]}",
        "model": f"`{estimator!r}`".replace("random_state=0", "").replace(", )", ")"),
        "verdict": f"{result.verdict}, {result.gap:.0e}",
        "fit": f"{fit_seconds:.2g} s",
        "verify": f"{seconds:.2g} s",
        "ratio": f"{seconds / fit_seconds:.1f}",
        "X": f"{data_bytes / 1e6:.0f} MB",
        "peak memory": f"{peak_bytes / 1e6:.0f} MB",
    }


if __name__ == "__main__":
    cases = [case for case in CASES if any(text in case[0] for text in sys.argv[1:] or [""])]
    print(tabulate([measure_verification(*case) for case in cases], "keys", "github", disable_numparse=True))
