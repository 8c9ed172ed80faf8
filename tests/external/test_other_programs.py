"""Model files of R, SVMlight and OpenCV, and the scalings that they were trained with.

The files in models/svmlight were written by SVMlight 6.02, and those in models/opencv by OpenCV 4.14, on train.svm.
"""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.trained_models import needs_tools, train_file
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.preprocessing import maxabs_scale, minmax_scale
from typer.testing import CliRunner

import svmbench as sb
from svmbench.cli.app import app

MODELS = Path(__file__).with_name("models")
SPARSE_X, Y = load_svmlight_file(MODELS / "train.svm")
X = SPARSE_X.toarray()
THREE_CLASSES = np.where(np.arange(40) % 5 == 0, 7, Y)
TARGETS = (X @ [1, -2, 0.5] + Y).round(2)
needs_svm_scale = pytest.mark.skipif(not shutil.which("svm-scale"), reason="needs libsvm-tools")


def run_verify(data_path, model_path, *options):
    result = CliRunner().invoke(app, ["verify", str(data_path), str(model_path), "--json", *map(str, options)])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        "r_trial_num.csv e1071_scaled.model",
        "r_trial.csv e1071_scaled.model",
        "r_trial.csv kernlab_alpha.txt --kernel rbf --gamma 0.5",
    ],
)
def test_r_model_is_optimal_on_rows_scaled_as_in_r(arguments):
    data, model, *options = arguments.split()
    result = run_verify(MODELS / data, MODELS / model, "--label", "outcome", "--scale", "sample-standard", *options)
    assert result["verdict"] == "optimal" and result["optimum"] == pytest.approx(16.338051, abs=1e-6)


@pytest.mark.parametrize("levels", [("ill", "well"), ("well", "ill"), (0, 1), (2.5, 0.5)])
def test_factor_codes_stand_for_the_labels_in_any_order(levels):
    table = pd.read_csv(MODELS / "r_trial.csv")
    rows, labels = table[["dose", "age"]], np.where(table["outcome"] == "ill", *levels)
    result = sb.verify(MODELS / "e1071_raw.model", rows, labels, target=1e-4)
    assert result.verdict == "optimal"
    peer = sb.solve(sb.Problem(rows, labels), "piqp", 1e-10)
    assert result.optimum == pytest.approx(sb.certify(peer.problem, peer).upper, rel=1e-7)
    with pytest.raises(sb.SvmbenchError, match="not all rows of this data"):
        sb.verify(MODELS / "e1071_raw.model", rows, np.roll(labels, 7))


@needs_tools
@pytest.mark.parametrize("is_target_scaled", [False, True])
def test_regression_targets_may_be_scaled_as_in_r(tmp_path, is_target_scaled):
    rows, targets = ((values - values.mean(axis=0)) / values.std(axis=0, ddof=1) for values in (X, TARGETS))
    model = train_file("svm-train", "-s 3 -e 1e-8", tmp_path, rows, targets if is_target_scaled else TARGETS)
    result = sb.verify(model, rows, TARGETS)
    assert result.verdict == "optimal" and ("e1071" in str(result)) == is_target_scaled


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("default", {}, {"C": 0.1359, "kernel": "linear"}),  # svm_learn printed these values of C
        ("rbf_default", {}, {"C": 0.6632, "gamma": 0.3}),
        ("poly", {"C": 2, "class_weight": {1: 3}}, {"gamma": 0.2, "degree": 2, "coef0": 0.5}),
        ("unbiased", {"C": 0.5}, {"intercept": "none"}),
        ("regression", {"C": 2, "epsilon": 0.3, "formulation": "epsilon-svr"}, {"gamma": 0.2}),
    ],
)
def test_svmlight_model_is_optimal(name, settings, expected):
    result = sb.verify(MODELS / f"svmlight/{name}.model", X, TARGETS if name == "regression" else Y, **settings)
    assert result.verdict == "optimal"
    assert {name: result.settings[name] for name in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("poly", X, "fits -C 2 --weight 1="), ("regression", X, "--formulation"), ("default", 2 * X, "not all rows")],
)
def test_svmlight_model_is_not_wrong_on_an_assumption(name, rows, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.verify(MODELS / f"svmlight/{name}.model", rows, Y)


@pytest.mark.parametrize(
    ("name", "y", "verdict"),
    [
        ("weighted_rbf.yml", THREE_CLASSES, "optimal"),
        ("linear.json", THREE_CLASSES, "optimal"),
        ("nu_svc_poly.xml", Y, "optimal"),
        ("nu_svc_linear.yml", Y, "optimal"),
        ("one_class.yml", None, "optimal"),
        ("epsilon_svr.xml", TARGETS, "optimal"),
        ("nu_svr.yml", TARGETS, "optimal"),
        ("nu_svr_cost_4.yml", TARGETS, "wrong"),  # OpenCV bounds these multipliers by 1, not by C
        ("stopped.yml", Y, "inaccurate"),  # after 3 iterations
    ],
)
def test_opencv_model_is_verified_on_its_recorded_problem(name, y, verdict):
    assert sb.verify(MODELS / "opencv" / name, X, y).verdict == verdict


@pytest.mark.parametrize("settings", [{"C": 2}, {"class_weight": {1: 2}}, {"kernel": "rbf"}])
def test_setting_that_contradicts_an_opencv_model_is_refused(settings):
    with pytest.raises(sb.SvmbenchError, match="records its own"):
        sb.verify(MODELS / "opencv.xml", X, Y, **settings)


@pytest.mark.parametrize("name", ["svmlight.model", "opencv.xml", "opencv/stopped.yml", "opencv/linear.json"])
def test_truncated_file_is_refused(tmp_path, name):
    text = (MODELS / name).read_text()
    for end in range(0, len(text) - 2, 17):
        (tmp_path / "model").write_text(text[:end])
        with pytest.raises(sb.SvmbenchError):
            sb.verify(tmp_path / "model", X, THREE_CLASSES if name.endswith("json") else Y)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(b"X\n\0\0\0\3"), "R data file"),
        (b"RDX3\nX\n", "R data file"),
        (b"\xac\xed\0\5sr\0\x1eweka.classifiers.functions.SMO", "Weka"),
        (b"=== Classifier model ===\n\nSMO\n\nKernel used:\n  Linear Kernel", "Weka"),
        (b"MATLAB 5.0 MAT-file, Platform", "MATLAB"),
        (b"\x08\x08\x12\x08skl2onnx", "ONNX"),
        (b'<?xml version="1.0"?>\n<PMML version="4.4">', "PMML"),
        (b'<?xml version="1.0"?>\n<opencv_storage>\n<my_svm type_id="opencv-ml-svm">', "OpenCV 2"),
        (b"%YAML:1.0\n---\nopencv_ml_rtrees:\n", "OpenCV file without an SVM"),
        (b"SVM-multiclass Version V2.20\n", "SVMstruct"),
    ],
    ids=range(10),
)
def test_unsupported_format_is_named(tmp_path, content, name):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(sb.SvmbenchError, match=name):
        sb.verify(tmp_path / "model", X, Y)


@pytest.mark.parametrize(("method", "scale"), [("unit", minmax_scale), ("maxabs", maxabs_scale)])
def test_scaling_equals_scikit_learns_and_keeps_counts_sparse(method, scale):
    assert pytest.approx(scale(X)) == sb.load(sb.Dataset(X, Y), scale=method).X
    counts = sparse.random_array((40, 500), density=0.02, rng=0, format="csr") * 9
    data = sb.load(sb.Dataset(counts, Y), scale=method)
    assert data.X.nnz == data.scaling(counts).nnz == counts.nnz
    assert np.allclose(data.X.toarray(), scale(counts.toarray()))


@needs_svm_scale
@pytest.mark.parametrize("options", ["", "-l 0 -u 3", "-y -1 2"])
def test_range_file_scales_as_svm_scale_does(tmp_path, options):
    rows, raw_path, range_path = np.column_stack([X[:, 0], np.full(40, 5), X[:, 1:]]), tmp_path / "raw", tmp_path / "r"
    dump_svmlight_file(rows, TARGETS, str(raw_path), zero_based=False)
    process = subprocess.run(["svm-scale", *options.split(), "-s", range_path, raw_path], capture_output=True)
    (tmp_path / "scaled").write_bytes(process.stdout)
    expected_X, expected_y = load_svmlight_file(tmp_path / "scaled")
    data = sb.load(raw_path, scale=range_path, task="regression")
    assert np.allclose(data.X, expected_X.toarray(), rtol=1e-5) and np.allclose(data.y, expected_y, rtol=1e-5)
    subprocess.run(["svm-train", "-q", "-s", "3", "-e", "1e-8", tmp_path / "scaled", tmp_path / "model"], check=True)
    assert run_verify(raw_path, tmp_path / "model", "--scale", range_path, "--target", 1e-5)["verdict"] == "optimal"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 1\n", "no section x"),
        ("x\n-1 1\n1 0\n", "truncated"),
        ("x\n-1 1\n1 2 0\n", "reversed"),
        ("x\n-1 1\n4 0 1\n", "feature 4"),
    ],
)
def test_invalid_range_file_is_refused(tmp_path, text, message):
    (tmp_path / "range").write_text(text)
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.load(MODELS / "train.svm", scale=tmp_path / "range")
