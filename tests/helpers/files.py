"""Helpers for tests that write a data file and load it."""

import pytest

import svmbench as sb
from svmbench.numerics.arrays import as_dense


def write_file(directory, content, name="data.csv"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def get_contents(data):
    return as_dense(data.X).tolist(), data.y.tolist()


def get_load_error(source, **options):
    with pytest.raises(sb.SvmbenchError) as error_info:
        sb.load(source, **options)
    assert "\n" not in str(error_info.value)
    return str(error_info.value)
