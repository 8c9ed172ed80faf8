import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers.trained_models import needs_tools, train_file
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import svmbench as sb

# Optima of these data, bracketed by other solvers' primal and dual values.
CANCER_OPTIMUM, OVERLAP_OPTIMUM = 48.87572571, 26.2786836
Y = np.where(np.arange(80) % 5 < 2, 1, -1)
X = np.random.default_rng(0).normal(size=(80, 4)) + Y[:, None] / 2 + 1
IRIS = load_iris(return_X_y=True)
WEIGHTS = np.arange(80) % 4.0


def train_model(program, options, directory, rows=X, labels=Y, zero_based=False):
    return train_file(program, options, directory, rows, labels, zero_based)


def run_verify(*arguments):
    return subprocess.run([sys.executable, "-m", "svmbench", "verify", *arguments], capture_output=True, text=True)


def test_svc_on_raw_breast_cancer_is_two_percent_off():
    rows, labels = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear").fit(rows, labels)
    result = sb.verify(model, rows, labels)
    assert isinstance(result, sb.Certificate)
    assert result.verdict == "wrong"
    assert result.excess == pytest.approx(0.022, abs=0.004) and result.gap == pytest.approx(0.022, abs=0.004)
    assert result.optimum == pytest.approx(CANCER_OPTIMUM, rel=1e-9)
    optimum = sb.solve(sb.Problem(rows, labels), "piqp", tol=1e-10)
    assert result.n_changed == np.count_nonzero(optimum.predict(rows) != model.predict(rows)) > 0
    assert np.linalg.norm(model.coef_[0] - optimum.w) <= result.w_error


def test_tight_fit_is_optimal():
    rows, labels = load_breast_cancer(return_X_y=True)
    result = sb.verify(make_pipeline(StandardScaler(), SVC(kernel="linear", tol=1e-9)).fit(rows, labels), rows, labels)
    assert (result.verdict, result.n_changed, result.n_rows) == ("optimal", 0, 569)


@pytest.mark.parametrize(
    "model",
    [
        SVC(tol=1e-9),
        SVC(tol=1e-9, C=3, kernel="poly", degree=2, coef0=1, gamma="auto"),
        SVC(tol=1e-9, kernel="linear", class_weight="balanced"),
        SVC(tol=1e-9, kernel=lambda A, B: A @ B.T, C=0.5),
        LinearSVC(tol=1e-12, C=0.3, class_weight="balanced"),
        LinearSVC(tol=1e-12, fit_intercept=False),
        LinearSVC(tol=1e-10, loss="hinge", intercept_scaling=2.5, max_iter=10**6, random_state=0),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("data", ["plain", "weights", "iris"])
def test_estimator_verified_on_its_own_problem(model, data):
    rows, labels = (IRIS[0] - IRIS[0].mean(axis=0), IRIS[1]) if data == "iris" else (X, np.where(Y > 0, "a", "b"))
    # scikit-learn mixes up a kernel matrix's rows when some have weight 0.
    weights = WEIGHTS + callable(getattr(model, "kernel", None)) if data == "weights" else None
    result = sb.verify(model.fit(rows, labels, sample_weight=weights), rows, labels, sample_weight=weights, target=1e-5)
    assert (result.verdict, result.n_changed) == ("optimal", 0)


def test_sparse_precomputed_hard_and_searched_models():
    wide = X + 3 * Y[:, None]
    for model, rows in [
        (SVC(kernel="linear", tol=1e-9), sparse.csr_matrix(X)),
        (SVC(kernel="precomputed", tol=1e-9), X @ X.T),
        (GridSearchCV(SVC(kernel="linear", tol=1e-9), {"C": [1]}), X),
    ]:
        assert sb.verify(model.fit(rows, Y), rows, Y).upper == pytest.approx(OVERLAP_OPTIMUM, rel=1e-6)
    result = sb.verify(SVC(kernel="linear", C=np.inf, tol=1e-9).fit(wide, Y), wide, Y)
    assert (result.verdict, result.settings["loss"]) == ("optimal", "hard")


def test_multiclass_certificates():
    rows, labels = IRIS
    model = SVC(kernel="linear", tol=1e-9).fit(rows, labels)
    before = model.predict(rows)
    model._intercept_ = model.intercept_ = model.intercept_ + np.array([0, 0, 1])
    result = sb.verify(model, rows, labels)
    assert list(result.parts) == ["0 vs 1", "0 vs 2", "1 vs 2"]
    assert [part.verdict == "wrong" for part in result.parts.values()] == [False, False, True]
    optima = [sb.solve(sb.Problem(rows[labels != k], labels[labels != k]), "piqp", 1e-11) for k in (2, 1, 0)]
    total = sum(sb.certify(item.problem, item).upper for item in optima)
    assert result.lower <= total <= result.lower * (1 + 1e-8) < result.upper
    assert result.gap == pytest.approx(1 - total / result.upper)
    assert result.w_error >= max(part.w_error for part in result.parts.values())
    assert result.n_changed == np.count_nonzero(before != model.predict(rows)) > 0
    assert result.verdict == "wrong" and result.message.startswith("1 vs 2")


def test_stopped_model_is_not_wrong():
    with pytest.warns(Warning, match="terminated early"):
        model = SVC(kernel="linear", max_iter=3).fit(X, Y)
    result = sb.verify(model, X, Y)
    assert result.verdict == "inaccurate" and result.excess > 0.01


def test_another_optimal_b_changes_no_prediction():
    for b in (-0.5, 0.5):  # any |b| ≤ 1 − 2C is optimal
        result = sb.verify({"w": [0.2], "b": b, "C": 0.1}, [[1], [-1]], [1, -1])
        assert (result.verdict, result.n_changed) == ("optimal", 0)


@pytest.mark.parametrize(
    ("model", "rows", "labels", "message"),
    [
        (SVC(), X, Y, "not been fitted"),
        (LogisticRegression().fit(X, Y), X, Y, "cannot verify a LogisticRegression"),
        (LinearSVC(penalty="l1").fit(X, Y), X, Y, "another problem"),
        (LinearSVC().fit(X, Y), X[:, :3], Y, "4 features"),
        (SVC().fit(X, Y), 2 * X, Y, "fitted on"),
        (SVC().fit(X, Y), X[:40], Y[:40], "fitted on"),
        (SVC().fit(X, Y), X, -Y, "fitted on"),
        (SVC().fit(X, Y), X, Y + 1, "classes"),
        (SVC().fit(X, Y), X, Y[1:], "80 rows"),
        ({"w": [1, 2], "b": 0}, X, Y, "2 values"),
        ({"w": [1, 2, 3, 4]}, X, Y, "no b"),
        ("absent.model", X, Y, "no model file"),
    ],
)
def test_bad_input_is_refused(model, rows, labels, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.verify(model, rows, labels)


@needs_tools
@pytest.mark.parametrize("options", ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.3"])
@pytest.mark.parametrize("data", ["first -1", "iris", "duplicates", "zero-based"])
def test_libsvm_models(tmp_path, options, data):
    rows, labels = {
        "first -1": (X, -Y + 5),
        "iris": ((IRIS[0] - 3)[::-1], IRIS[1][::-1]),
        "duplicates": (np.tile(X.round(), (2, 1)), np.tile(Y, 2)),
        "zero-based": (X, Y),
    }[data]
    model = train_model("svm-train", f"{options} -c 0.5 -e 1e-9", tmp_path, rows, labels, data == "zero-based")
    assert sb.verify(model, rows, labels, C=0.5, target=1e-5).verdict == "optimal"
    assert sb.verify(model, rows, labels, C=5).verdict == "wrong"
    with pytest.raises(sb.SvmbenchError, match=r"fits -C 0\.5 "):
        sb.verify(model, rows, labels)
    with pytest.raises(sb.SvmbenchError, match="not all rows of this data"):
        sb.verify(model, rows * 1.001, labels, C=0.5)


@needs_tools
@pytest.mark.parametrize("options", ["-s 1", "-s 2 -B 1", "-s 2 -B 3", "-s 3 -B 1", "-s 2 -B 0"])
@pytest.mark.parametrize("data", [(np.c_[X - 1, 0 * Y], 5 - Y), (IRIS[0] - IRIS[0].mean(axis=0), IRIS[1])], ids="23")
def test_liblinear_models(tmp_path, options, data):
    model = train_model("liblinear-train", f"{options} -c 0.125 -e 1e-8", tmp_path, *data)
    assert sb.verify(model, *data, C=0.125, target=1e-5).verdict == "optimal"
    assert sb.verify(model, *data, C=0.25, target=1e-5).verdict != "optimal"


@needs_tools
@pytest.mark.parametrize(("program", "options"), [("svm-train", "-t 0"), ("liblinear-train", "-s 2")])
def test_truncated_file_is_refused(tmp_path, program, options):
    model = train_model(program, options, tmp_path)
    text = model.read_text()
    for end in range(0, len(text) - 1, 13):
        model.write_text(text[:end])
        with pytest.raises(sb.SvmbenchError):
            sb.verify(model, X, Y)


@needs_tools
@pytest.mark.parametrize(("program", "options"), [("liblinear-train", "-s 5"), ("liblinear-train", "-s 0")])
def test_models_of_other_problems_are_refused(tmp_path, program, options):
    with pytest.raises(sb.SvmbenchError, match="_type is"):
        sb.verify(train_model(program, options, tmp_path), X, Y)


def test_plain_formats_agree(tmp_path):
    optimum = sb.solve(sb.Problem(X, Y), "piqp", 1e-11)
    w, alpha = optimum.w.tolist(), optimum.alpha.tolist()
    texts = [
        json.dumps({"w": w, "b": optimum.b}),
        json.dumps({"alpha": alpha, "b": optimum.b}),
        f"\ufeff# trained today\r\nb = {optimum.b}\r\nw = {w}\r\n",
        "\n".join(map(str, [*w, optimum.b])),
        ",".join(map(str, [*alpha, optimum.b])),
    ]
    for k, text in enumerate(texts):
        (tmp_path / str(k)).write_text(text)
    np.savez(tmp_path / "model.npz", w=optimum.w, b=optimum.b)
    for model in [*tmp_path.iterdir(), optimum]:
        result = sb.verify(model, X, Y)
        assert result.verdict == "optimal" and result.upper == pytest.approx(OVERLAP_OPTIMUM, rel=1e-8)


class PickleSideEffect:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    payload = PickleSideEffect(tmp_path / "created")
    for protocol in (0, 5):
        (tmp_path / f"model{protocol}").write_bytes(pickle.dumps(payload, protocol))
    np.savez(tmp_path / "model.npz", w=np.array([payload]), b=0)
    for model in list(tmp_path.iterdir()):
        with pytest.raises(sb.SvmbenchError):
            sb.verify(model, X, Y)
    assert not payload.path.exists()


@needs_tools
def test_command_exit_statuses(tmp_path):
    model, data = train_model("svm-train", "-t 0 -e 0.05 -w1 2", tmp_path), tmp_path / "data"
    process = run_verify(data, model, "--weight", "1=2", "--json")
    result = json.loads(process.stdout)
    assert (process.returncode, result["verdict"]) == (0, "inaccurate") and result["lower"] < result["upper"]
    assert run_verify(data, model, "--weight", "1=2", "--target", "1e-6").returncode == 1
    process = run_verify(data, model, "-C", "1")
    assert process.returncode == 2 and "fits --weight 1=2 " in process.stderr
    process = run_verify(data, model, "-C", "4", "--weight", "1=2")
    assert process.returncode == 1 and "the optimum would change" in process.stdout
    process = run_verify(data, data)
    assert process.returncode == 2 and process.stderr.count("\n") == 1
