"""`wrong` never rests on a setting that a model file does not record."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers.trained_models import draw_model, needs_tools, train_file
from sklearn.datasets import load_breast_cancer, load_iris

import svmbench as sb

MODELS = Path(__file__).with_name("models")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5)).round(3) + 1
Y = np.where(X[:, 0] + RNG.normal(size=60) > 1, 1, -1)
IRIS_X, IRIS_Y = load_iris(return_X_y=True)


def run_verify(*arguments):
    return subprocess.run([sys.executable, "-m", "svmbench", "verify", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "status", "text", "optimum"),
    [
        ("liblinear_c0.01.model", 2, "fits -C 0.01 ", 0.278431),
        ("liblinear_c0.01.model -C 0.01", 0, "optimal", 0.278431),
        ("class_weighted.model", 2, "fits --weight 1=0.3 ", 7.070248),
        ("wb_flipped.txt", 1, "classes are swapped", 9.060259),
        ("alpha_signed.txt --kernel rbf --gamma 0.5", 1, "alpha is signed", 9.777009),
        ("nu.model", 0, "nu 0.4, ", -6.225249),
        ("svmlight.model", 0, "optimal", 9.060259),
        ("opencv.xml", 0, "optimal", 9.060259),
    ],
)
def test_command_names_the_setting_or_the_cause(arguments, status, text, optimum):
    name, *options = arguments.split()
    process = run_verify(MODELS / "train.svm", MODELS / name, *options)
    output = process.stdout + process.stderr
    assert process.returncode == status and text in output
    assert float(re.search(r"optimum (-?[\d.]+)", output)[1]) == pytest.approx(optimum, abs=1e-6)


@needs_tools
@pytest.mark.parametrize(
    ("program", "options", "given", "expected_flags"),
    [
        ("svm-train", "-c 0.9", {}, "-C 0.9"),
        ("svm-train", "-w1 0.2", {}, "--weight 1=0.2"),
        ("svm-train", "-c 0.5 -w1 2", {"C": 0.5}, "--weight 1=2"),
        ("svm-train", "-c 0.1 -w1 2", {}, "-C 0.1 --weight 1=2"),
        ("svm-train", "-t 0 -e 0.5", {"C": 1}, "--tol 0.5"),
        ("liblinear-train", "-s 1 -c 0.01", {}, "-C 0.01"),
        ("liblinear-train", "-s 2 -c 2 -e 1e-8", {}, "-C 2"),
        ("liblinear-train", "-s 3 -B 1 -c 0.05 -e 1e-6", {}, "-C 0.05"),
        ("liblinear-train", "-s 2 -w1 3", {"C": 1}, "--weight 1=3"),
        ("liblinear-train", "-s 2 -B 1 -w1 4 -e 1e-8", {"C": 1}, "--weight 1=4"),
    ],
)
def test_unrecorded_setting_is_fitted(tmp_path, program, options, given, expected_flags):
    with pytest.raises(sb.SvmbenchError, match=f"fits {expected_flags} \\("):
        sb.verify(train_file(program, options, tmp_path, X, Y), X, Y, **given)


@needs_tools
@pytest.mark.parametrize(("program", "options"), [("svm-train", "-t 0"), ("liblinear-train", "-s 2 -B 1")])
def test_unrecorded_settings_are_fitted_across_many_classes(tmp_path, program, options):
    model = train_file(program, f"{options} -c 0.1 -w2 3 -e 1e-8", tmp_path, IRIS_X, IRIS_Y)
    with pytest.raises(sb.SvmbenchError, match=r"fits -C 0\.1 --weight 2=3 \("):
        sb.verify(model, IRIS_X, IRIS_Y)


def test_liblinear_model_with_an_unregularised_bias(tmp_path):
    best = sb.solve(sb.Problem(X + 3, Y, "l2", 2), "piqp", 1e-11)
    header = "solver_type L2R_L2LOSS_SVC\nnr_class 2\nlabel 1 -1\nnr_feature 5\nbias 1\nw\n"
    (tmp_path / "model").write_text(header + "".join(f"{value:.17g}\n" for value in [*best.w, best.b]))
    with pytest.raises(sb.SvmbenchError, match="fits --intercept free, which is LIBLINEAR's -R"):
        sb.verify(tmp_path / "model", X + 3, Y, C=1)
    assert sb.verify(tmp_path / "model", X + 3, Y, intercept="free").verdict == "optimal"


@pytest.mark.parametrize(
    ("settings", "expected_flags"),
    [
        ({"C": 0.02}, "-C 0.02"),
        ({"loss": "l2"}, "--loss l2"),
        ({"intercept": "none", "C": 0.05}, "--intercept none -C 0.05"),
    ],
)
@pytest.mark.parametrize("name", ["w", "alpha"])
def test_plain_model_of_another_problem_is_refused(name, settings, expected_flags):
    best = sb.solve(sb.Problem(X, Y, **settings), "piqp", 1e-11)
    with pytest.raises(sb.SvmbenchError, match=f"fits {expected_flags} \\("):
        sb.verify({name: getattr(best, name), "b": best.b}, X, Y)


def test_model_that_fits_nothing_is_wrong_only_once_its_settings_are_given():
    model = {"w": [1, -2, 3, 0, 1], "b": 0.5}
    with pytest.raises(sb.SvmbenchError, match=r"does not record C.*no other value fits"):
        sb.verify(model, X, Y)
    assert sb.verify(model, X, Y, C=1).verdict == "wrong"
    best = sb.solve(sb.Problem(X, Y, kernel="rbf", gamma=3), "piqp", 1e-11)
    with pytest.raises(sb.SvmbenchError, match="does not record gamma"):
        sb.verify({"alpha": best.alpha, "b": best.b}, X, Y, C=1, kernel="rbf")


@needs_tools
@pytest.mark.parametrize(("program", "options"), [("svm-train", "-t 0"), ("liblinear-train", "-s 2 -e 1e-8")])
def test_contradicted_cost_is_wrong_and_diagnosed(tmp_path, program, options):
    result = sb.verify(train_file(program, f"{options} -c 0.01", tmp_path, X, Y), X, Y, C=0.1)
    assert result.verdict == "wrong" and "0.1 C in place of C" in result.message


@needs_tools
def test_iteration_limit_excuses_only_a_problem_that_can_reach_it(tmp_path):
    result = sb.verify(train_file("liblinear-train", "-s 3 -B 1 -c 1e4", tmp_path, X, Y), X, Y, C=1e4)
    assert result.verdict == "inaccurate" and result.excess > 0.1 and "iteration limit" in result.message
    model = train_file("liblinear-train", "-s 3 -B 1 -c 0.05", tmp_path, X, Y)
    lines = model.read_text().splitlines(keepends=True)
    model.write_text("".join([*lines[:-3], "1.5\n", *lines[-2:]]))
    assert sb.verify(model, X, Y, C=0.05).verdict == "wrong"


@needs_tools
@pytest.mark.parametrize(
    ("factors", "text"),
    [(-np.ones(31), "classes are swapped"), (np.zeros(31), ""), (np.random.default_rng(0).normal(size=31), "")],
)
def test_iteration_limit_does_not_excuse_a_larger_error(tmp_path, factors, text):
    rows, labels = load_breast_cancer(return_X_y=True)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    model = train_file("liblinear-train", "-s 1 -B 1", tmp_path, rows, labels)  # takes over 200 iterations
    header, _, weights = model.read_text().partition("\nw\n")
    altered = np.array(weights.split(), dtype=float) * factors
    model.write_text(f"{header}\nw\n" + "".join(f"{weight:.17g}\n" for weight in altered))
    result = sb.verify(model, rows, labels, C=1)
    assert result.verdict == "wrong" and text in result.message


@needs_tools
def test_libsvm_file_on_raw_breast_cancer_is_wrong(tmp_path):
    rows, labels = load_breast_cancer(return_X_y=True)
    assert sb.verify(train_file("svm-train", "-t 0", tmp_path, rows, labels), rows, labels, C=1).verdict == "wrong"


@needs_tools
@pytest.mark.parametrize("order", ["shuffled", "shuffled within a class", "subset"])
def test_serial_numbers_index_the_kernel_columns(tmp_path, order):
    rows = np.arange(10, 60) if order == "subset" else np.arange(60)
    movable = {"shuffled": rows, "shuffled within a class": rows[Y[rows] > 0], "subset": rows[:0]}[order].copy()
    rows[movable] = np.random.default_rng(1).permutation(movable)
    table = np.column_stack([rows + 1, (X @ X.T)[rows]])
    model = train_file("svm-train", "-t 4 -e 1e-9", tmp_path, table, Y[rows], zero_based=True)
    process = run_verify(tmp_path / "data", model, "--target", "1e-5")
    assert process.returncode == 0, process.stderr
    data = sb.load(tmp_path / "data")
    assert sb.verify(model, data.X, data.y, serials=data.features, target=1e-5).verdict == "optimal"
    with pytest.raises(sb.SvmbenchError, match="serials="):
        sb.verify(model, data.X, data.y, C=1)


@needs_tools
@pytest.mark.parametrize("program", ["svm-train", "liblinear-train"])
def test_fractional_labels_are_truncated_and_one_class_is_refused(tmp_path, program):
    labels = 2 + Y / 2
    assert sb.verify(train_file(program, "-e 1e-9", tmp_path, X, labels), X, labels).verdict == "optimal"
    with pytest.raises(sb.SvmbenchError, match="one class"):
        sb.verify(train_file(program, "", tmp_path, X, abs(Y)), X, abs(Y))


@needs_tools
@pytest.mark.parametrize("seed", [*range(40), 79, 323])  # benchmarks/verdict_sweep.py runs hundreds
def test_correctly_trained_model_is_not_wrong(tmp_path, seed):
    trained = draw_model(seed, tmp_path)
    assert sb.verify(trained.model, trained.X, trained.y, **trained.settings).verdict in ("optimal", "inaccurate")
    if "class_weight" in trained.settings:
        try:
            verdict = sb.verify(trained.model, trained.X, trained.y, C=trained.settings["C"]).verdict
        except sb.SvmbenchError as error:
            verdict = "--weight" if "--weight" in str(error) else str(error)
        assert verdict in ("optimal", "inaccurate", "--weight")
