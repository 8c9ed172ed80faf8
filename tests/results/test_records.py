"""Stored arrays are in NumPy's format, as NumPy itself reads and writes it."""

import io

import numpy as np
import pytest

from svmbench.results.records import pack_arrays, unpack_arrays

ARRAYS = {
    "vector": np.linspace(0, 1, 7)[::2],
    "columns": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    "text": np.array(["essential", "never"]),
    "empty": np.empty(0),
}


def test_numpy_reads_packed_arrays():
    stream = io.BytesIO(pack_arrays(None, **ARRAYS)[1])
    for array in ARRAYS.values():
        np.testing.assert_array_equal(np.lib.format.read_array(stream), array, strict=True)


def test_unpack_reads_numpy_arrays():
    stream = io.BytesIO()
    for array in ARRAYS.values():
        np.lib.format.write_array(stream, array)
    _, unpacked = unpack_arrays({"arrays": list(ARRAYS), "solution": None}, stream.getvalue())
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(unpacked[name], array, strict=True)


def test_pickled_array_rejected():
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="OBJECT"):
        unpack_arrays({"arrays": ["alpha"], "solution": None}, stream.getvalue())
