"""How the messages between a worker and its parent are framed on a socket."""

import io
import pickle
import socket
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import SvmbenchError

_LENGTH_BYTES = 8  # of the prefix that gives a message's length


class DeadlineExtension(NamedTuple):
    """Moves the deadline of the call in progress, to exclude importing and compiling from its timeout."""

    seconds: float
    is_own_compilation: bool = False  # svmbench's own loops are being compiled


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Pickle numeric arrays as raw buffers, which for a small problem is twice as fast as NumPy's reducer."""
        if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.flags.c_contiguous:
            return np.ndarray, (value.shape, value.dtype.str, pickle.PickleBuffer(value.data))
        return NotImplemented


def send_message(channel: socket.socket, message: Any) -> None:
    stream = io.BytesIO()
    stream.seek(_LENGTH_BYTES)
    _Pickler(stream, protocol=5).dump(message)
    data = stream.getbuffer()
    data[:_LENGTH_BYTES] = (len(data) - _LENGTH_BYTES).to_bytes(_LENGTH_BYTES, "little")
    channel.sendall(data)


def receive_message(channel: socket.socket) -> bytearray:
    """One message, still pickled. Raises EOFError if the peer has closed the socket."""
    return _read_exactly(channel, int.from_bytes(_read_exactly(channel, _LENGTH_BYTES), "little"))


def describe_exception(error: BaseException) -> str:
    """The message for the parent. Unless `error` is svmbench's, its traceback is printed too."""
    if isinstance(error, SvmbenchError):
        return str(error)
    traceback.print_exception(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {str(error)[:400]} ({Path(frame.filename).name}, line {frame.lineno})"


def _read_exactly(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    remaining = memoryview(data)
    while remaining:
        if not (byte_count := channel.recv_into(remaining)):
            raise EOFError
        remaining = remaining[byte_count:]
    return data
