import pytest

from svmbench.report import formatting


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("gap", 1.234e-14, "1.2e-14"),
        ("gap", 0.0, "0"),
        ("gap", float("inf"), "inf"),
        ("gap", float("nan"), "–"),
        ("seconds", 0.00123, "1.2 ms"),
        ("seconds", 0.9996, "1 s"),
        ("objective", 100.8772915569, "100.877292"),
        ("n_support", 12345.0, "12,345"),
        ("margin", 3.14159e20, "3.142e20"),
        ("peak_memory", 2.5e9, "2.5 GB"),
        ("alpha_unique", False, "no"),
    ],
)
def test_format_cell(column, value, expected):
    assert formatting.format_cell(column, value) == expected
