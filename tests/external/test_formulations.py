"""`verify` on regression, nu-SVC and one-class models."""

import json
import re

import numpy as np
import pytest
from helpers.formulation_models import draw_formulation_model
from helpers.trained_models import needs_tools, train_file
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR, NuSVC, NuSVR, OneClassSVM
from typer.testing import CliRunner

import svmbench as sb
from svmbench.cli.app import app

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5)).round(3) + 1
TARGETS = (X @ [1, -2, 0.5, 0, 1] + RNG.normal(size=60)).round(3)
LABELS = np.where(TARGETS + RNG.normal(size=60) > 0.5, 1, -1)
WEIGHTS = RNG.choice([0.5, 1, 3], 60)
IRIS_X, IRIS_Y = load_iris(return_X_y=True)
KERNEL_ESTIMATORS = [SVR(C=2, epsilon=0.3), NuSVR(C=2, nu=0.4), NuSVC(nu=0.4), OneClassSVM(nu=0.3)]
LINEAR_ESTIMATORS = [
    LinearSVR(epsilon=0.3, max_iter=10**6, random_state=0),
    LinearSVR(loss="squared_epsilon_insensitive", C=0.5, intercept_scaling=3),
    LinearSVR(loss="squared_epsilon_insensitive", dual=True, fit_intercept=False, max_iter=10**6, random_state=0),
]


def get_y(estimator):
    return {NuSVC: LABELS, OneClassSVM: None}.get(type(estimator), TARGETS)


def fit_tightly(estimator, rows=X, sample_weight=None, **parameters):
    return clone(estimator).set_params(tol=1e-9, **parameters).fit(rows, get_y(estimator), sample_weight=sample_weight)


def get_file_labels(options):
    return LABELS if options.split()[1] in ("1", "2") else TARGETS


def train_model_file(options, directory, y=None):
    program = "svm-train" if int(options.split()[1]) < 11 else "liblinear-train"
    return train_file(program, options, directory, X, get_file_labels(options) if y is None else y)


@pytest.mark.parametrize("estimator", KERNEL_ESTIMATORS + LINEAR_ESTIMATORS, ids=repr)
@pytest.mark.parametrize("is_sparse_and_weighted", [False, True])
def test_tight_fit_is_optimal(estimator, is_sparse_and_weighted):
    rows, weights = (sparse.csr_matrix(X), WEIGHTS) if is_sparse_and_weighted else (X, None)
    result = sb.verify(
        fit_tightly(estimator, rows, weights), rows, get_y(estimator), sample_weight=weights, target=1e-5
    )
    assert result.verdict == "optimal" and result.lower <= result.optimum <= result.upper
    if isinstance(estimator, NuSVC | OneClassSVM):
        assert result.n_changed == 0 and np.isnan(result.max_change)
    else:
        assert result.n_changed is None and result.max_change < 1e-3 and "would change them by" in str(result)


@pytest.mark.parametrize("estimator", [SVR(), NuSVR(), OneClassSVM()], ids=repr)
def test_zero_weights_and_precomputed_kernel(estimator):
    weights, y = np.where(np.arange(60) % 7, WEIGHTS, 0), get_y(estimator)
    assert sb.verify(fit_tightly(estimator, X, weights), X, y, sample_weight=weights).verdict == "optimal"
    K = np.exp(X @ X.T / 10)
    assert sb.verify(fit_tightly(estimator, K, kernel="precomputed"), K, y, target=1e-5).verdict == "optimal"


@pytest.mark.parametrize("estimator", KERNEL_ESTIMATORS + LINEAR_ESTIMATORS, ids=repr)
@pytest.mark.parametrize("damage", ["intercept", "sign"])
def test_damaged_estimator_is_wrong(estimator, damage):
    model = clone(estimator).fit(X, get_y(estimator))
    if isinstance(model, LinearSVR):
        model.coef_ = -model.coef_ if damage == "sign" else model.coef_ + 0.5
    elif damage == "sign":
        for name in ("dual_coef_", "_dual_coef_", "intercept_", "_intercept_"):
            setattr(model, name, -getattr(model, name))
    else:
        model.intercept_ = model.intercept_ + 0.7
        model._intercept_ = -model.intercept_ if isinstance(model, NuSVC) else model.intercept_
    assert sb.verify(model, X, get_y(estimator)).verdict == "wrong"


@pytest.mark.parametrize("estimator", KERNEL_ESTIMATORS, ids=repr)
def test_estimator_is_checked_against_its_own_predictions(estimator):
    model = fit_tightly(estimator)
    model._intercept_ = model._intercept_ + 5
    result = sb.verify(model, X, get_y(estimator))
    assert result.verdict == ("wrong" if isinstance(model, SVR | NuSVR) else "undecided")
    assert "is not the function that its coefficients define" in result.message


@pytest.mark.parametrize("estimator", KERNEL_ESTIMATORS, ids=repr)
def test_omitted_sample_weight_is_refused(estimator):
    with pytest.raises(sb.SvmbenchError, match="does not record sample_weight"):
        sb.verify(clone(estimator).fit(X, get_y(estimator), sample_weight=WEIGHTS), X, get_y(estimator))


def test_other_scaling_of_the_targets_has_a_note():
    model = fit_tightly(SVR())
    assert "the same scaling" in str(sb.verify(model, X, 10 * TARGETS))
    assert not sb.verify(model, X, TARGETS).notes


def test_tighter_tol_is_advised_above_the_float32_error():
    rows, targets = make_friedman1(300, noise=1, random_state=0)
    loose, tight = (sb.verify(SVR(C=30, tol=tol).fit(rows, targets), rows, targets) for tol in (1e-4, 1e-5))
    assert "; tol=1e-05 " in loose.message and tight.gap < loose.gap / 2


def test_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), OneClassSVM(tol=1e-9)).fit(X)
    assert sb.verify(pipeline, X).verdict == "optimal"
    search = GridSearchCV(make_pipeline(StandardScaler(), SVR(tol=1e-9)), {"svr__C": [0.5, 2]}, cv=2).fit(X, TARGETS)
    assert sb.verify(search, X, TARGETS).verdict == "optimal"
    with pytest.raises(sb.SvmbenchError, match="needs y"):
        sb.verify(search, X)


def test_nu_svc_with_many_classes_ignores_class_weight():
    model = NuSVC(nu=0.3, tol=1e-9, class_weight={0: 5}).fit(IRIS_X, IRIS_Y)
    result = sb.verify(model, IRIS_X, IRIS_Y, target=1e-4)
    assert (result.verdict, result.n_changed, len(result.parts)) == ("optimal", 0, 3)
    assert result.lower <= result.optimum <= result.upper < 0 and 0 <= result.excess <= 1e-4
    assert "ignores its class_weight" in str(result)


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [(SVR(epsilon=20), X), (NuSVC(kernel="linear", nu=0.02), X[:, 3:4]), (OneClassSVM(kernel="linear"), X - 1)],
)
def test_zero_optimum_is_explained(estimator, rows):
    result = sb.verify(estimator.fit(rows, get_y(estimator)), rows, get_y(estimator))
    assert result.verdict in ("optimal", "inaccurate") and result.optimum == 0 and result.n_changed is None
    assert "the optimum is 0" in str(result)


@needs_tools
@pytest.mark.parametrize(
    ("options", "settings", "expected_flags"),
    [
        ("-s 3 -p 0.25", {"epsilon": 0.25}, "--epsilon 0.25"),
        ("-s 3 -c 3 -p 0", {"C": 3, "epsilon": 0}, "-C 3 --epsilon 0"),
        ("-s 4 -c 0.3", {"C": 0.3}, "-C 0.3"),
        ("-s 4 -t 0 -c 2 -n 0.2", {"C": 2, "nu": 0.2}, "-C 2 --nu 0.2"),
        ("-s 11 -c 0.02 -p 0.5", {"C": 0.02, "epsilon": 0.5}, "-C 0.02 --epsilon 0.5"),
        ("-s 12 -B 1 -c 0.01", {"C": 0.01}, "-C 0.01"),
        ("-s 13 -B 2 -c 0.05 -p 0.7", {"C": 0.05, "epsilon": 0.7}, "-C 0.05 --epsilon 0.7"),
    ],
)
def test_file_is_optimal_with_the_settings_that_it_fits(tmp_path, options, settings, expected_flags):
    model, y = train_model_file(f"{options} -e 1e-8", tmp_path), get_file_labels(options)
    assert sb.verify(model, X, y, target=1e-5, **settings).verdict == "optimal"
    with pytest.raises(sb.SvmbenchError, match=f"fits {expected_flags} \\("):
        sb.verify(model, X, y)


@needs_tools
@pytest.mark.parametrize(("svm_type", "nu"), [(1, 0.35), (2, 0.123), (2, 1)])
def test_nu_is_read_from_the_multipliers(tmp_path, svm_type, nu):
    model = train_model_file(f"-s {svm_type} -n {nu} -e 1e-8", tmp_path)
    result = sb.verify(model, X, LABELS, target=1e-5)
    assert (result.verdict, result.settings["nu"]) == ("optimal", nu) and "read from the multipliers" in str(result)
    assert sb.verify(model, X, LABELS, target=1e-5, nu=nu).verdict == "optimal"
    assert sb.verify(model, X, LABELS, nu=nu / 2).verdict == "wrong"


@needs_tools
def test_nu_is_read_if_the_default_is_infeasible(tmp_path):
    rows, labels = IRIS_X[40:], IRIS_Y[40:]
    result = sb.verify(train_file("svm-train", "-s 1 -n 0.2", tmp_path, rows, labels), rows, labels)
    assert result.verdict != "wrong" and result.settings["nu"] == 0.2


@needs_tools
@pytest.mark.parametrize(
    ("options", "settings"),
    [("-s 1", {"nu": 0.5}), ("-s 2", {"nu": 0.5}), ("-s 3", {"C": 1, "epsilon": 0.1}), ("-s 4", {"C": 1, "nu": 0.5})],
)
def test_damaged_file_is_wrong_with_its_cause(tmp_path, options, settings):
    model, y = train_model_file(options, tmp_path), get_file_labels(options)
    model.write_text(re.sub(r"rho (\S+)", lambda match: f"rho {float(match[1]) + 2}", model.read_text()))
    for result in sb.verify(model, X, y, **settings), sb.verify(model, X, y):
        assert result.verdict == "wrong" and "likely cause: only b is wrong" in result.message
    model.write_text("".join(model.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(sb.SvmbenchError, match="truncated"):
        sb.verify(model, X, y, **settings)


@needs_tools
@pytest.mark.parametrize(
    ("settings", "message"), [({"C": 2}, "ignores C"), ({"formulation": "c-svc"}, "records its own problem")]
)
def test_setting_that_does_not_apply_is_refused(tmp_path, settings, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.verify(train_model_file("-s 1", tmp_path), X, LABELS, **settings)


@needs_tools
def test_equal_rows_are_matched_by_target(tmp_path):
    rows = X[:, :1].round()
    assert (
        sb.verify(train_file("svm-train", "-s 3 -e 1e-9", tmp_path, rows, TARGETS), rows, TARGETS).verdict == "optimal"
    )


@needs_tools
@pytest.mark.parametrize(
    ("options", "flags", "y"),
    [
        ("-s 2 -n 0.2", "--nu 0.2", np.ones(60)),
        ("-s 3 -p 0.3", "--epsilon 0.3", TARGETS),
        ("-s 11", "", LABELS * 0.75 + 1),  # two values, which are not classes
    ],
)
def test_command_reads_labels_as_the_model_needs(tmp_path, options, flags, y):
    model = train_model_file(f"{options} -e 1e-9", tmp_path, y)
    result = CliRunner().invoke(app, ["verify", str(tmp_path / "data"), str(model), "--json", *flags.split()])
    assert result.exit_code == 0 and json.loads(result.stdout)["verdict"] == "optimal"


@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr", "nu-svc", "one-class"])
def test_solution_and_plain_file(tmp_path, formulation):
    y = LABELS if formulation == "nu-svc" else TARGETS
    solution = sb.solve(sb.Problem(X, y, formulation=formulation, nu=0.6, epsilon=0.4), "piqp", 1e-11)
    assert sb.verify(solution, X, y).verdict == "optimal"
    for name in ("dual_coef", "w"):
        (path := tmp_path / name).write_text(f"{name} {getattr(solution, name).tolist()} b {solution.b}")
        assert sb.verify(path, X, y, formulation=formulation, nu=0.6, epsilon=0.4).verdict == "optimal"
        with pytest.raises(sb.SvmbenchError, match=r"fits --(nu 0\.6|epsilon 0\.4) "):
            sb.verify(path, X, y, formulation=formulation, C=1, loss="l1", intercept="free")


@needs_tools
@pytest.mark.parametrize("seed", range(1, 25))
def test_correctly_trained_model_is_not_wrong(tmp_path, seed):
    trained = draw_formulation_model(seed, tmp_path)
    assert sb.verify(trained.model, trained.X, trained.y, **trained.settings).verdict in ("optimal", "inaccurate")
