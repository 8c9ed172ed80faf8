import csv
import io

import pandas as pd
import pytest
from helpers.synthetic_results import INJECTION_STRINGS
from markdown_it import MarkdownIt

from svmbench.report import table_export
from svmbench.report.escaping import replace_control_characters

TABLE = pd.DataFrame({"solver": [*INJECTION_STRINGS, "*starred*", "[a](b)"], "margin": -1.5})


@pytest.mark.parametrize("dtype", [str, object])
def test_csv_escapes_formulas_but_not_numbers(dtype):
    formulas = ["=1+1", "+1", "-1 vs 1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    names = pd.Series([*formulas, "plain", "a\r=1", None], dtype=dtype)
    _, *rows = csv.reader(io.StringIO(table_export.format_csv(pd.DataFrame({"name": names, "b": -1.5})), newline=""))
    assert [name for name, _ in rows] == [*(f"'{formula}" for formula in formulas), "plain", "a\r=1", ""]
    assert {b for _, b in rows} == {"-1.5"}


def test_markdown_round_trips_as_plain_text():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(table_export.format_markdown(TABLE))
    cells = [token.children for token in tokens if token.type == "inline"][2:]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert [cell[0].content for cell in cells[::2]] == list(map(replace_control_characters, TABLE.solver))
