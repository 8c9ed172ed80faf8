import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import svmbench as sb
from svmbench.study.multiclass import ClassSplit, compute_class_scores, split_into_subproblems
from svmbench.study.scoring import score_model


def score_classifier(data, scheme="ovo", **settings):
    parts = split_into_subproblems(data, scheme)
    problems = (sb.Problem(part.dataset.X, part.dataset.y, **settings) for part in parts)
    return score_model(data, parts, [sb.solve(problem, "libsvm", 1e-9) for problem in problems])


def test_parts_are_named_for_their_classes():
    data = sb.Dataset(np.eye(4), np.array(["b", "c", "a", "b"]))
    pairs = [(part.name, part.rows.tolist(), part.dataset.y.tolist()) for part in split_into_subproblems(data)]
    assert pairs[0] == ("a vs b", [0, 2, 3], ["b", "a", "b"]) and [pair[0] for pair in pairs[1:]] == [
        "a vs c",
        "b vs c",
    ]
    rest = split_into_subproblems(data, "ovr")[1]
    assert (rest.name, rest.dataset.y.tolist()) == ("b vs rest", [1, -1, -1, 1])


@pytest.mark.parametrize("source", ["digits[subsample=150]", "overlap"])
@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_model_scores_match_sklearn(source, scheme):
    data = sb.load(source, split=0.5, scale="minmax")
    svc = SVC(C=3, gamma=0.1, tol=1e-9)
    theirs = (svc if scheme == "ovo" else OneVsRestClassifier(svc)).fit(data.X, data.y)
    support = {row for item in getattr(theirs, "estimators_", [theirs]) for row in item.support_}
    assert score_classifier(data, scheme, kernel="rbf", C=3, gamma=0.1) == {
        "train_accuracy": theirs.score(data.X, data.y),
        "test_accuracy": theirs.score(data.test.X, data.test.y),
        "test_correct": np.sum(theirs.predict(data.test.X) == data.test.y),
        "n_support": len(support),
    }


def test_precomputed_kernel_gives_same_votes():
    rows = sb.load("wine", scale="standard")
    kernel = sb.Dataset(rows.X @ rows.X.T, rows.y, precomputed=True)
    assert score_classifier(sb.load(kernel, split=0.5), kernel="precomputed") == score_classifier(
        sb.load(rows, split=0.5)
    )


def test_continuous_labels_are_refused():
    with pytest.raises(sb.SvmbenchError, match="a measurement or an id"):
        split_into_subproblems(sb.Dataset(np.ones((99, 1)), np.linspace(0, 1, 99)))


def test_zero_decision_value_votes_for_the_later_class_in_either_orientation():
    pairs, rows = [(0, 1), (0, 2), (1, 2)], np.arange(1)
    for parts in [ClassSplit(j, k, rows) for j, k in pairs], [ClassSplit(k, j, rows) for j, k in pairs]:
        assert compute_class_scores(parts, np.zeros((3, 1))).tolist() == [[0, 1, 2]]
