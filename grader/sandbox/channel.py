"""Messages over the pipes between the grader and a child."""

import struct
from typing import IO, Any

from msgspec import DecodeError, Struct, msgpack

MAX_REPLY = 16_000_000
_MARK = b"\x93grd"  # stray bytes on the channel are noticed at once, not waited out
_HEADER = struct.Struct("<4sI")
_encode = msgpack.Encoder().encode


class Message(Struct, array_like=True, tag=True):
    pass


def send(stream: IO[bytes], message: Message, flush: bool = True) -> None:
    body = _encode(message)
    stream.write(_HEADER.pack(_MARK, len(body)) + body)
    if flush:
        stream.flush()


def receive(stream: IO[bytes], decoder: "msgpack.Decoder[Any]", limit: int = 2**32) -> Any:
    """Raises EOFError when the other side is gone, and ValueError for what is no message."""
    mark = stream.read(len(_MARK))
    if not mark:
        raise EOFError
    header = mark + stream.read(_HEADER.size - len(_MARK)) if mark == _MARK else b""
    if len(header) < _HEADER.size or (size := _HEADER.unpack(header)[1]) > limit:
        raise ValueError("not a message")
    body = stream.read(size)
    if len(body) < size:
        raise EOFError
    try:
        return decoder.decode(body)
    except (DecodeError, RecursionError):
        raise ValueError("not a message") from None
