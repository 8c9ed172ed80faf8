import pandas as pd
import pytest
from helpers.files import get_load_error

import svmbench as sb


def build_table(*labels):
    return pd.DataFrame({"a": range(len(labels)), "class": labels})


def test_labels_compare_after_unicode_normalization():
    assert sb.load(build_table("gu\u00e9ri", "ill", "gue\u0301ri")).y.tolist() == ["gu\u00e9ri", "ill", "gu\u00e9ri"]


@pytest.mark.parametrize("variant", ["VERY WELL", "very  well", "verywell", "very\u00a0well"])
def test_similar_labels_are_named_merged_or_kept(variant):
    table = build_table(variant, "very well", "ill", "very well")
    assert f"{variant!r} and 'very well'" in get_load_error(table)
    assert sb.load(table, similar_labels="merge").y.tolist() == ["very well", "very well", "ill", "very well"]
    assert sb.load(table, similar_labels="keep").y.tolist() == table["class"].tolist()


def test_similar_feature_categories_stay_separate_with_note():
    data = sb.load(build_table("p", "q", "p").assign(site=["north", "south", "North"]), encode=True)
    assert data.features == ("a", "site=North", "site=north", "site=south")
    assert "'North' and 'north' are separate categories of 'site'" in data.notes


def test_test_labels_get_training_spelling():
    train, test = build_table("a", "b", "c"), build_table("A", "b")
    assert "'A' and 'a'" in get_load_error(train, test=test)
    assert sb.load(train, test=test, similar_labels="merge").test.y.tolist() == ["a", "b"]
