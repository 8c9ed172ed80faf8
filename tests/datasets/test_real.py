import numpy as np
import pytest
from helpers.reference_cases import read_case_data

import svmbench as sb


@pytest.mark.parametrize(
    ("name", "feature_count", "class_counts"),
    [
        ("iris", 4, {0: 50, 1: 50, 2: 50}),
        ("wine", 13, {0: 59, 1: 71, 2: 48}),
        ("breast_cancer", 30, {0: 212, 1: 357}),
        ("digits", 64, dict(enumerate([178, 182, 177, 183, 181, 182, 181, 179, 174, 180]))),
        ("satimage", 36, {1: 1072, 2: 479, 3: 961, 4: 415, 5: 470, 7: 1038}),
        ("spambase", 57, {0: 2788, 1: 1813}),
    ],
)
def test_shape_and_class_counts(name, feature_count, class_counts):
    data = sb.load(name)
    assert data.X.shape == (sum(class_counts.values()), feature_count)
    assert dict(zip(*np.unique(data.y, return_counts=True), strict=True)) == class_counts


def test_bundled_data_matches_reference():
    satimage = sb.load("satimage")
    for name, data in {"satimage": satimage, "satimage.t": satimage.test, "spambase": sb.load("spambase")}.items():
        X, y = read_case_data(f"{name}.svm.xz")
        assert np.array_equal(data.X, X.toarray()) and np.array_equal(data.y, y)
