from helpers.reference_cases import SHARED, needs_shared

import svmbench as sb
from svmbench.harness.suite.schema import load_suite
from svmbench.study.published import PUBLICATIONS, compare_published


def test_the_bundled_rows_are_reproduced_and_the_others_skipped(tmp_path, monkeypatch):
    monkeypatch.delenv("SVMBENCH_DATA", raising=False)
    monkeypatch.setenv("SVMBENCH_CACHE", str(tmp_path))
    results = sb.run("published")
    table = compare_published(results).set_index(["problem", "quantity"]).sort_index()
    assert table.ours["satimage"].tolist() == ["1611", "1826 (91.3%)"]
    assert set(table.result[["satimage", "two points"]]) == {"reproduced"}
    assert set(table.result.drop(["satimage", "two points"])) == {"skipped"}

    results.models["test_correct"] -= 2
    results.models["n_support"] += 9
    results.problems["b_low"] += 4e-4
    assert compare_published(results).result.tolist().count("differs") == 3
    results.models["certified"] = False
    assert compare_published(results).result.tolist().count("not measured") == 2


@needs_shared
def test_the_small_public_sets_are_reproduced(monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(SHARED / "data"))
    suite = load_suite("published")
    assert [(block.name, *block.data) for block in suite.problems] == [(item.name, item.data) for item in PUBLICATIONS]
    small = [block for block in suite.problems if block.data[0] not in ("w8a", "satimage")]
    table = compare_published(sb.run(suite.model_copy(update={"problems": small})))
    assert set(table.result[table.problem.isin([block.name for block in small])]) == {"reproduced"}
