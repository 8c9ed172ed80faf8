import lzma

import numpy as np
import pytest
from helpers.files import get_contents, get_load_error, write_file
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import svmbench as sb
from svmbench.data.resolution import describe_datasets


def make_indexed_dataset(y):
    return sb.Dataset(np.arange(len(y), dtype=float)[:, None], np.array(y))


def test_inline_options_match_arguments_and_appear_in_name():
    inline = sb.load("iris[positive=2,scale=minmax]", scale="standard")
    keyword = sb.load("iris", scale="minmax", positive="2")
    assert get_contents(inline) == get_contents(keyword)
    assert inline.name == keyword.name == "iris[scale=minmax,positive=2]"
    assert inline.y.tolist() == [-1] * 100 + [1] * 50
    assert (
        inline.describe()
        == f"{inline.name}: 150 rows, 4 features, positive class 2 (50) against the rest (100), minmax scaling"
    )


def test_name_round_trip():
    data = sb.load(sb.load("overlap[n=60,d=4]"), drop=[0, 2], split=0.25, subsample=20, scale="standard")
    assert get_contents(sb.load(data.name)) == get_contents(data)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("spambse", "did you mean 'spambase'"),
        ("overlap[distanse=3]", "did you mean 'distance'"),
        ("iris[scal=minmax]", "did you mean 'scale'"),
        ("iris[scale=zscore]", "minmax, sample-standard, standard"),
        ("iris[positive=7]", "the classes are 0, 1, 2"),
        ("iris[missing=zero]", "drop, mean"),
        ("iris[seed=-1]", "seed must be"),
        ("iris[split=1]", "too few for 3 classes"),
        ("iris[split=half]", "split must be"),
        ("iris[subsample=151]", "up to 150"),
        ("iris[subsample=20.5]", "up to 150"),
        ("iris[drop=4]", "from 0 to 3"),
        ("iris[test=wine]", "has 4 features, but the test set has 13"),
        ("satimage[split=0.2]", "test=False"),
        ("nowhere.csv", "there is no file"),
        (".", "is a directory"),
        ("iris[encode=no]", "true or false"),
        (sb.Dataset([[1], [2]], ["a", None]), "missing labels"),
        (sb.Dataset([[1], [2, 3]], [0, 1]), "a 2-D numeric array"),
        (np.eye(2), "svmbench.Dataset(X, y)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "object",
)
def test_invalid_input_error_message(source, cause):
    assert cause in get_load_error(source)


def test_data_directory_lookup_includes_test_set(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path))
    write_file(tmp_path, lzma.compress(b"1 1:1\n-1 1:2\n"), "my.set.svm.xz")
    write_file(tmp_path, "1 2:5\n", "my.set.t")
    data = sb.load("my.set")
    assert get_contents(data)[0] == [[1, 0], [2, 0]] and get_contents(data.test)[0] == [[0, 5]]
    assert sb.load("my.set", test=False).test is None
    assert "my.set" in describe_datasets() and "irises" in describe_datasets()["iris"]
    write_file(tmp_path, "x,y\n1,0\n2,1\n", "my.set.csv")
    assert "is ambiguous" in get_load_error("my.set")


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.data())
def test_samples_are_stratified_and_nested(sizes, generated):
    data = make_indexed_dataset(np.repeat(np.arange(len(sizes)), sizes))
    small = generated.draw(st.integers(len(sizes), sum(sizes)))
    large = generated.draw(st.integers(small, sum(sizes)))
    small_sample, large_sample = (sb.load(data, subsample=size, seed=5) for size in (small, large))
    assert len(small_sample.y) == small and set(small_sample.X[:, 0]) <= set(large_sample.X[:, 0])
    counts = np.bincount(small_sample.y, minlength=len(sizes))
    assert counts.min() >= 1 and np.abs(counts - np.array(sizes) * small / sum(sizes)).max() < len(sizes) - 0.5


def test_split_is_seeded_partition():
    data = make_indexed_dataset([0] * 80 + [1] * 20)
    first, same_seed, other_seed = (sb.load(data, split=0.25, seed=seed) for seed in (1, 1, 2))
    assert sorted([*first.X[:, 0], *first.test.X[:, 0]]) == list(range(100))
    assert np.bincount(first.test.y).tolist() == [20, 5]
    assert get_contents(first) == get_contents(same_seed) != get_contents(other_seed)


def test_split_precomputed_kernel_keeps_training_columns():
    features = sb.load("overlap[n=30]")
    kernel = sb.load(sb.Dataset(features.X @ features.X.T, features.y, precomputed=True), split=10, subsample=12)
    features = sb.load(features, split=10, subsample=12)
    assert np.allclose(kernel.X, features.X @ features.X.T) and np.allclose(
        kernel.test.X, features.test.X @ features.X.T
    )


@pytest.mark.parametrize(("method", "scaler"), [("minmax", MinMaxScaler((-1, 1))), ("standard", StandardScaler())])
def test_scaling_fitted_on_training_set_and_recorded(method, scaler):
    raw, data = sb.load("wine", split=0.5), sb.load("wine", split=0.5, scale=method)
    assert raw.scaling is None and raw.X.max() > 1000
    scaler.fit(raw.X)
    assert np.allclose(data.X, scaler.transform(raw.X)) and np.allclose(data.test.X, scaler.transform(raw.test.X))
    assert np.array_equal(data.scaling(raw.test.X), data.test.X)
    constant = sb.Dataset(np.full((7, 1), 0.1), np.arange(7) % 2)
    assert not sb.load(constant, scale=method).X.any()


def test_imputation_fitted_after_split():
    X = np.column_stack([np.arange(40.0), np.where(np.arange(40) % 3, np.arange(40.0) ** 2, np.nan)])
    data = sb.load(sb.Dataset(X, np.arange(40) % 2), missing="mean", split=0.5)
    observed_values = data.X[data.X[:, 0] % 3 > 0, 1]
    assert np.allclose(data.test.X[data.test.X[:, 0] % 3 == 0, 1], observed_values.mean())
