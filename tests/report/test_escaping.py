import pytest

from svmbench.report.escaping import escape_markdown, replace_control_characters


@pytest.mark.parametrize("code_point", [0x00, 0x0A, 0x1B, 0x9B, 0x202E, 0x2066, 0xDCFF, 0xFFFF], ids=hex)
def test_control_character_replaced(code_point):
    assert replace_control_characters(f"a{chr(code_point)}b") == "a b"


def test_letters_and_label_line_separator_preserved():
    assert replace_control_characters("é α 中\u2028") == "é α 中\u2028"


def test_markdown_escaped_to_one_line():
    assert escape_markdown("a|b\n*c*") == r"a\|b \*c\*"
