"""Any program, in any language, that takes LIBSVM's `svm-train` command line and writes its model file."""

import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from svmbench.errors import SvmbenchError, Unsupported
from svmbench.formats.libsvm_conventions import ESTIMATOR_NAMES, build_standard_solution
from svmbench.formats.libsvm_model import KERNEL_TYPES, LibsvmModel
from svmbench.kernels.functions import KERNELS
from svmbench.model.problem import Problem
from svmbench.model.solution import Solution
from svmbench.model.verdicts import Status
from svmbench.numerics.arrays import Array, Matrix
from svmbench.registry import solver

MIN_NORMAL = float(np.finfo(np.float64).smallest_normal)  # LIBSVM rejects less, since strtod reports a range error
MIN_SETTING = 2.0**-126  # replaces a subnormal setting; Debian's svm-train parses settings as float32


@solver(
    "svm-train",
    formulations=ESTIMATOR_NAMES,
    kernels=KERNELS,
    sparse=True,
    weights=True,
    stopping="kkt",
    is_self_contained=lambda options: False,
)
def solve(problem: Problem, tol: float | None, program: str = "svm-train") -> Solution:
    """`program` is an executable, optionally with arguments. It is run without a shell."""
    command = [program] if shutil.which(program) else shlex.split(program)
    if not command or not shutil.which(command[0]):
        raise Unsupported(f"there is no program {program!r}; install libsvm-tools, or use svm-train[program=PATH]")
    command += _build_arguments(problem, tol)
    X = _flush_subnormals(problem.X)
    with TemporaryDirectory(prefix="svmbench-") as directory:
        data_file, model_file = Path(directory, "data"), Path(directory, "model")
        start_time = time.perf_counter()
        with data_file.open("w") as stream:
            stream.writelines(_format_lines(problem, X))
        setup_seconds = time.perf_counter() - start_time
        process = subprocess.run(
            [*command, data_file, model_file],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if process.returncode or not model_file.exists():
            # After a bad option the cause precedes the usage text, which would otherwise fill the message.
            output_tail = " ".join((process.stdout.partition("Usage:")[0] or process.stdout).split())[-300:]
            raise SvmbenchError(f"{program} wrote no model file (exit status {process.returncode}): {output_tail}")
        model = LibsvmModel.parse(model_file.read_text())
    dual_coef, b = _read_coefficients(model, problem, X, program)
    # Undo the replacement of a subnormal C or weight; the factor is exactly 1 otherwise.
    C = problem.settings.get("C", 1.0)
    dual_coef *= C / _replace_subnormal(C) * (problem.weights / _replace_subnormal(problem.weights))
    iterations = re.search(r"#iter = (\d+)", process.stdout)
    return build_standard_solution(
        problem,
        dual_coef,
        b,
        tol,
        status=Status.STOPPED if "reaching max number of iterations" in process.stdout else Status.OPTIMAL,
        iterations=int(iterations[1]) if iterations else None,
        setup_seconds=setup_seconds,
    )


def _read_coefficients(model: LibsvmModel, problem: Problem, X: Matrix, program: str) -> tuple[Array, float]:
    """Return `dual_coef` and b."""
    if model.formulation != problem.formulation:
        raise SvmbenchError(f"{program} received a {problem.formulation} problem, but its model is {model.formulation}")
    if problem.form.excludes_zero and not np.isfinite([*model.rho, *model.coefficients.ravel()]).all():
        raise SvmbenchError(
            f"{program}'s model is not finite; LIBSVM fails if the optimum is 0 or nu is at its maximum"
        )
    sign, class_indices = 1.0, np.zeros(problem.n, np.intp)
    if model.labels:
        if sorted(model.labels) != [-1, 1]:
            raise SvmbenchError(f"{program} received the labels -1 and 1, but its model has {model.labels}")
        sign = model.labels[0]  # the decision value is positive for the first label
        class_indices[problem.y != sign] = 1
    dual_coef = np.zeros(problem.n)
    dual_coef[model.find_support_rows(X, class_indices, problem.y)] = sign * model.coefficients[0]
    return dual_coef, -sign * model.rho[0]


def _build_arguments(problem: Problem, tol: float | None) -> list[str]:
    flags = {"C": "-c", "nu": "-n", "epsilon": "-p", "gamma": "-g", "degree": "-d", "coef0": "-r"}
    options = {
        "-s": list(ESTIMATOR_NAMES).index(problem.formulation),
        "-t": list(KERNEL_TYPES.values()).index(problem.kernel),
        "-e": tol,
    }
    options |= {flags[name]: value for name, value in problem.settings.items() if name in flags}
    if problem.is_weighted:
        if problem.formulation != "c-svc":
            raise Unsupported(f"the svm-train command line supports no weights for {problem.formulation}")
        for label in (1, -1):
            weight, *other_weights = np.unique(problem.weights[problem.y == label])
            if other_weights:
                raise Unsupported("the svm-train command line supports weights for classes, not for rows")
            options[f"-w{label}"] = float(weight)
    options = {flag: _replace_subnormal(value).item() for flag, value in options.items() if value is not None}
    return [token for flag, value in options.items() for token in (flag, repr(value).removesuffix(".0"))]


def _replace_subnormal(value: Any) -> Array:
    """Round a subnormal setting away from 0, since `-g 0` selects the default and `-c 0` is invalid."""
    is_subnormal = (value != 0) & (np.abs(value) < MIN_NORMAL)
    return np.asarray(np.where(is_subnormal, np.copysign(MIN_SETTING, value), value))


def _flush_subnormals(X: Matrix) -> Matrix:
    """Return a copy with 0 for each subnormal value."""
    X = X.copy()
    values = X.data if sparse.issparse(X) else X
    values[np.abs(values) < MIN_NORMAL] = 0
    return X


def _format_lines(problem: Problem, X: Matrix) -> Iterator[str]:
    """Yield the rows of `X` in LIBSVM's format, at full precision."""
    X = X if problem.kernel == "precomputed" else sparse.csr_array(X)
    for i, label in enumerate(np.where(np.abs(problem.y) < MIN_NORMAL, 0, problem.y).tolist()):
        if problem.kernel == "precomputed":
            entries = enumerate([i + 1, *X[i].tolist()])
        else:
            row = slice(X.indptr[i], X.indptr[i + 1])
            entries = zip((X.indices[row] + 1).tolist(), X.data[row].tolist(), strict=True)  # type: ignore[assignment]
        yield f"{label:+.17g} {' '.join([f'{column}:{value!r}' for column, value in entries])}\n"
