"""An estimator is a solver."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import duck_estimators
from helpers.duck_estimators import NewtonClassifier, PairwiseClassifier
from scipy import sparse
from sklearn import svm
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmbench as sb
from svmbench.errors import InvalidInput
from svmbench.registry import find_solver

DATA = sb.load("overlap[n=60,d=3]")
PROBLEM = sb.Problem(DATA.X, DATA.y, C=2)
WEIGHTS = np.random.default_rng(0).integers(0, 3, size=60).astype(float)
SETTINGS = {
    "SVC": {"kernel": "poly", "degree": 2, "coef0": 1},
    "NuSVC": {"formulation": "nu-svc", "nu": 0.6, "kernel": "rbf"},
    "SVR": {"formulation": "epsilon-svr", "epsilon": 0.3},
    "NuSVR": {"formulation": "nu-svr", "nu": 0.3, "kernel": "rbf", "gamma": 0.7},
    "OneClassSVM": {"formulation": "one-class", "nu": 0.3, "kernel": "rbf"},
    "LinearSVC": {"loss": "l2", "intercept": "penalized"},
    "LinearSVR": {"formulation": "epsilon-svr", "epsilon": 0.3, "intercept": "none"},
}


def compute_gap(problem, solver, **options):
    return sb.certify(problem, sb.solve(problem, solver, tol=1e-8, **options)).gap


def wrap_without_base(estimator_class):
    """A class with the same parameters and fitted attributes, whose name and bases show nothing."""

    class Wrapper:
        def __init__(self, **parameters):
            self.inner = estimator_class(**parameters)

        def get_params(self):
            return self.inner.get_params()

        def __getattr__(self, name):
            return getattr(self.inner, name)

    return Wrapper()


@pytest.mark.parametrize("name", SETTINGS)
def test_sklearn_estimator_solves_weighted_sparse_problem(name):
    problem = sb.Problem(sparse.csr_array(DATA.X), DATA.y, C=2, sample_weight=WEIGHTS, **SETTINGS[name])
    assert compute_gap(problem, f"sklearn.svm:{name}") < 1e-5


@pytest.mark.parametrize("name", SETTINGS)
def test_formulation_is_inferred_from_parameters_alone(name):
    problem = sb.Problem(DATA.X, DATA.y, C=2, **SETTINGS[name])
    estimator = wrap_without_base(getattr(svm, name))
    assert compute_gap(problem, estimator) < 1e-5
    estimator.inner.set_params(tol=1e-8, max_iter=10**7).fit(DATA.X, DATA.y)
    assert sb.verify(estimator, DATA.X, DATA.y).gap == sb.verify(estimator.inner, DATA.X, DATA.y).gap


def test_class_without_the_parameters_of_its_formulation_is_rejected():
    class KeywordSVC(svm.SVC):
        def __init__(self, **parameters):
            super().__init__(**parameters)

    with pytest.raises(InvalidInput, match="KeywordSVC has no parameter C, which c-svc needs"):
        sb.solve(PROBLEM, KeywordSVC())
    with pytest.raises(InvalidInput, match="no parameter epsilon, which epsilon-svr needs"):
        find_solver("sklearn.svm:SVC[formulations=epsilon-svr]")


def test_declarations_are_inferred_and_overridden():
    solver = find_solver(PairwiseClassifier())
    assert (solver.kernels, solver.weights, solver.sparse) == ({"linear", "rbf"}, True, False)
    solver = find_solver("sklearn.svm:SVC[kernels=linear,rbf,sparse=false,precision=float32]")
    assert (solver.kernels, solver.sparse, solver.precision) == ({"linear", "rbf"}, False, "float32")
    assert find_solver(svm.LinearSVC(dual=False)).losses == {"l2"}
    assert find_solver(svm.LinearSVC).intercepts == {"penalized", "none"}
    assert compute_gap(PROBLEM.replace(loss="l2"), NewtonClassifier(), losses="l2") < 1e-9


def test_label_has_public_module_and_changed_parameters():
    assert find_solver(svm.SVC()).label == "sklearn.svm:SVC"
    assert find_solver(svm.SVC(cache_size=500, tol=0.1)).label == "sklearn.svm:SVC[cache_size=500,tol=0.1]"


def test_problem_overrides_instance_with_warning():
    estimator = svm.SVC(C=100, kernel="poly", class_weight={1: 5})
    with pytest.warns(UserWarning, match="C=100, kernel='poly', class_weight"):
        assert compute_gap(PROBLEM, estimator) < 1e-5
    assert estimator.C == 100 and not hasattr(estimator, "support_")


def test_instance_tol_is_default_and_max_iter_is_kept():
    loose, tight = (sb.solve(PROBLEM, svm.SVC(tol=0.5), tol=tol) for tol in (None, 1e-8))
    direct = svm.SVC(tol=0.5, C=2, kernel="linear").fit(DATA.X, DATA.y)
    assert loose.iterations == direct.n_iter_[0] < tight.iterations
    assert sb.solve(PROBLEM, PairwiseClassifier(max_iter=3), tol=1e-8).status == "stopped"


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        ("sklearn.svm:SVC[C=10]", "C is not an option"),
        ("sklearn.svm:SVC[cachesize=10]", "did you mean 'cache_size'"),
        ("sklearn.svm:SVC[precision=half]", "unknown precision"),
        ("sklearn.svm:SVC[sparse=maybe]", "true or false"),
        ("sklearn.svm:SVC[python=absent/python]", "neither an executable"),
        ("sklearn.svm:SVM", "unknown class in sklearn.svm"),
        ("absent_module.svm:SVC", "no module absent_module"),
        ("fractions:Fraction", "no method fit"),
        (svm.LinearSVC(penalty="l1"), "another problem"),
        (LogisticRegression(), "parameters of an SVM"),
        (SGDClassifier(), "parameters of an SVM"),
    ],
    ids=str,
)
def test_invalid_estimator_is_rejected(solver, message):
    with pytest.raises(InvalidInput, match=message):
        sb.solve(PROBLEM, solver)


@pytest.mark.parametrize(
    "wrapper", [make_pipeline(StandardScaler(), svm.SVC()), GridSearchCV(svm.SVC(), {"C": [1]})], ids=type
)
def test_wrapper_is_rejected_with_advice(wrapper):
    message = f"^a {type(wrapper).__name__} cannot be a solver.*Pass the SVM inside it"
    with pytest.raises(InvalidInput, match=message):
        sb.solve(PROBLEM, wrapper)
    with pytest.raises(InvalidInput, match=message):
        sb.run(data=DATA, solvers=[wrapper])


def test_verify_reads_classes_without_base():
    labels = np.where(DATA.y > 0, "yes", "no")
    model = PairwiseClassifier(C=3, tol=1e-9, max_iter=10**5).fit(DATA.X, labels, WEIGHTS)
    assert sb.verify(model, DATA.X, labels, sample_weight=WEIGHTS).verdict == "optimal"
    assert sb.verify(NewtonClassifier(C=3).fit(DATA.X, PROBLEM.y), DATA.X, PROBLEM.y).verdict == "optimal"
    model.intercept_ += 0.5
    assert sb.verify(model, DATA.X, labels, sample_weight=WEIGHTS).verdict == "wrong"


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR"])
def test_intelex_is_an_estimator(name):
    pytest.importorskip("sklearnex")
    assert compute_gap(sb.Problem(DATA.X, DATA.y, **SETTINGS[name]), f"sklearnex.svm:{name}") < 1e-5


SCRIPT = """
import numpy as np
import svmbench as sb
from sklearn.svm import SVC

class ScriptSVC(SVC):
    def fit(self, X, y):
        return super().fit(X, np.array(y))

solvers = [SVC(cache_size=500), ScriptSVC(shrinking=False), "ducks:PairwiseClassifier"]
solvers.append({"solver": "ducks.py:PairwiseClassifier", "intercept_sign": [-1]})
sb.run(data="imbalanced[n=60]", solvers=solvers, target=1e-4, repeat=1, analyze=False, report=False, out="first")
"""


@pytest.mark.slow
def test_run_and_rerun_of_every_kind_of_estimator(tmp_path):
    shutil.copy(duck_estimators.__file__, tmp_path / "ducks.py")
    Path(tmp_path, "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "-P", "script.py"], cwd=tmp_path, check=True)
    (tmp_path / "ducks.py").unlink()
    for results in sb.read_results(tmp_path / "first"), sb.rerun(tmp_path / "first", report=False):
        assert dict(zip(results.runs.solver, results.runs.verdict, strict=True)) == {
            "sklearn.svm:SVC[cache_size=500]": "optimal",
            "ScriptSVC[shrinking=False]": "optimal",
            "ducks:PairwiseClassifier": "optimal",
            "PairwiseClassifier[intercept_sign=-1]": "wrong",
        }


@pytest.mark.slow
def test_reuse_ends_when_module_changes(tmp_path):
    module_path = Path(shutil.copy(duck_estimators.__file__, tmp_path / "edited_ducks.py"))
    solver = f"edited_ducks:PairwiseClassifier[import_path={tmp_path}]"
    settings = {"target": 1e-4, "repeat": 1, "analyze": False, "report": False, "reuse": True, "out": tmp_path / "out"}
    assert sb.run(data="imbalanced[n=60]", solvers=[solver], **settings).runs.verdict[0] == "optimal"
    module_path.write_text(module_path.read_text().replace("intercept_sign=1", "intercept_sign=-1"))
    assert sb.run(data="imbalanced[n=60]", solvers=[solver], **settings).runs.verdict[0] == "wrong"


class RawClassifier(PairwiseClassifier):
    """ThunderSVM's conventions: f is positive for the first row's class, `intercept_` is −b, and no `classes_`."""

    __module__ = "thundersvm.thundersvm"

    def fit(self, X, y):
        super().fit(X, y == y[0])
        self.intercept_ = -self.intercept_
        del self.classes_

    def decision_function(self, X):
        return super().decision_function(X) - 2 * self.intercept_


@pytest.mark.parametrize("sign", [1, -1])
def test_thundersvm_signs_are_converted(sign):
    y, model = sign * PROBLEM.y, RawClassifier(tol=1e-9, max_iter=10**5)
    assert compute_gap(sb.Problem(DATA.X, y), model) < 1e-6
    model.fit(DATA.X, y)
    assert sb.verify(model, DATA.X, y).verdict == "optimal"


@pytest.mark.slow
def test_pytest_marker_takes_instance(tmp_path):
    source = "import pytest\nfrom sklearn.svm import SVC\n\n@pytest.mark.conform(SVC(cache_size=50), random=0)\n"
    (tmp_path / "test_marker.py").write_text(f"{source}def test_conforms(conformance):\n    conformance()\n")
    command = [sys.executable, "-m", "pytest", "-q", "test_marker.py::test_conforms[input/plain/l1-rbf]"]
    assert "1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
