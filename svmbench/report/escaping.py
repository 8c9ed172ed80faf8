"""Escaping of user-supplied text, for the report and for the exports of `check`."""

import re

# A terminal interprets C0 and C1 controls, and bidirectional controls reorder the text that follows them.
# XML forbids most C0 controls, U+FFFE and U+FFFF. UTF-8 cannot encode surrogates.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_METACHARACTERS = re.compile(r"[\\`*_\[\]<>|&~$]")


def replace_control_characters(text: str) -> str:
    """Replace each control character in `text` with a space."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def escape_markdown(text: str) -> str:
    """Return `text` as one line that Markdown renders literally, in a table cell too."""
    return _MARKDOWN_METACHARACTERS.sub(r"\\\g<0>", replace_control_characters(text))
