"""Length-prefixed messages on a pair of byte streams."""

from contextlib import suppress
from typing import IO, Any

from msgspec import msgpack

MAX_REPLY_BYTES = 16 * 2**20


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self.received_bytes = 0

    def send(self, message: object) -> None:
        data = msgpack.encode(message)
        self._outgoing.write(len(data).to_bytes(4) + data)
        self._outgoing.flush()

    def receive(self, decoder: msgpack.Decoder[Any], max_bytes: int = 2**32) -> Any:
        """Return the next message. Raises EOFError at the end, and ValueError if malformed."""
        size = int.from_bytes(self._read(4))
        if size > max_bytes:
            raise ValueError(f"the message has {size} bytes, over the limit of {max_bytes}")
        self.received_bytes += size
        try:
            return decoder.decode(self._read(size))
        except RecursionError as error:
            raise ValueError("the message is nested too deeply") from error

    def _read(self, size: int) -> bytes:
        data = self._incoming.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def close(self) -> None:
        for stream in (self._incoming, self._outgoing):
            with suppress(OSError):
                stream.close()
