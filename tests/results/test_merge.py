"""Merging keeps every run, under a label that identifies its solver in every table."""

import shutil

import pytest

import svmbench as sb
from svmbench.results.merge import merge_results

# On x = 1, −1 and 3 the optimal α is (½, ½, 0). `mine` has a false support vector if THIRD_ALPHA is not 0.
PLUGIN = """
import svmbench as sb

@sb.solver("mine", ladder=[1e-6], packages=["imaginary"])
def mine(problem, tol):
    print("third alpha", THIRD_ALPHA)
    return sb.Solution(alpha=[0.5, 0.5, THIRD_ALPHA])
"""


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    root = tmp_path_factory.mktemp("merge")
    metadata = root / "imaginary-1.dist-info" / "METADATA"
    metadata.parent.mkdir()
    test_set = sb.Dataset([[2.0], [-2.0]], [1, -1])
    dataset = sb.Dataset([[1.0], [-1.0], [3.0]], [1, -1, 1], name="line", test=test_set)
    variants = {
        "base": ("1.0", 0, [1]),
        "upgraded": ("2.0", 0, [1]),
        "edited": ("1.0", 0.25, [1]),
        "overlapping": ("1.0", 0, [1, 2]),
        "disjoint": ("1.0", 0, [3]),
    }
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(root)
        for name, (version, third_alpha, costs) in variants.items():
            metadata.write_text(f"Name: imaginary\nVersion: {version}\n")
            (root / "plugin.py").write_text(f"THIRD_ALPHA = {third_alpha}\n{PLUGIN}")
            sb.run(data=dataset, C=costs, solvers=["ipm", root / "plugin.py"], repeat=1, out=root / name, report=False)
    return {name: root / name for name in variants}


def test_library_versions_get_separate_labels(directories, tmp_path):
    sources = [directories["base"], directories["upgraded"]]
    merged = merge_results(sources, tmp_path)
    labels = ["ipm", "mine (imaginary 1.0)", "ipm #2", "mine (imaginary 2.0)"]
    assert merged.runs.solver.tolist() == merged.steps.solver.unique().tolist() == labels
    assert merged.models.solver.tolist() == labels and set(merged.provenance["solvers"]) == set(labels)
    assert merged.pairs[["solver_a", "solver_b"]].values.tolist() == [labels[:2], labels[2:]]
    assert merged.runs.seconds.tolist() == [time for source in sources for time in sb.read_results(source).runs.seconds]


def test_plugin_sources_get_separate_labels(directories, tmp_path):
    sources = [directories["base"], directories["edited"]]
    merged = merge_results(sources, tmp_path)
    base, edited = (f"mine (source {sb.read_results(source).provenance['solvers']['mine'][:8]})" for source in sources)
    assert merged.runs.verdict[merged.runs.solver.isin([base, edited])].tolist() == ["optimal", "wrong"]
    assert merged.pairs.at_fault.tolist() == ["", edited]
    (problem,) = merged.problems.problem
    assert [merged.solution(problem, label).alpha[2] for label in (base, edited)] == [0, 0.25]
    assert [merged.output(problem, label).split()[-1] for label in (base, edited)] == ["0", "0.25"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [("disjoint", {"mine": [1, 3]}), ("overlapping", {"mine": [1], "mine #2": [1, 2]})],
)
def test_label_numbered_only_for_repeated_measurement(directories, tmp_path, other, expected):
    runs = merge_results([directories["base"], directories[other]], tmp_path).runs
    assert runs[runs.solver.str.startswith("mine")].groupby("solver").C.agg(list).to_dict() == expected


def test_copied_directory_adds_no_rows(directories, tmp_path):
    copy = shutil.copytree(directories["base"], tmp_path / "copy")
    merged, original = merge_results([directories["base"], copy], tmp_path / "merged"), sb.read_results(copy)
    for table in "runs", "steps", "pairs", "problems", "models":
        assert getattr(merged, table).equals(getattr(original, table))


def test_staged_merge_equals_direct_merge(directories, tmp_path):
    sources = list(directories.values())
    merge_results(sources[:2], tmp_path / "first")
    staged, direct = (
        merge_results([tmp_path / "first", *sources[2:]], tmp_path / "staged"),
        merge_results(sources, tmp_path / "direct"),
    )
    assert len(direct.runs) == 12
    for table in "runs", "steps", "pairs", "models":
        assert getattr(staged, table).equals(getattr(direct, table))
