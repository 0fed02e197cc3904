"""Tensor2Tensor's encoder for its `characters` problems, which in fact reads bytes."""

from __future__ import annotations

from collections.abc import Iterable

_RESERVED = (b"<pad>", b"<EOS>")
_WRITTEN = dict(enumerate([*_RESERVED, *(bytes([byte]) for byte in range(256))]))


class ByteEncoder:
    """An id is a UTF-8 byte plus 2."""

    def __len__(self) -> int:
        return 256  # as the problems declare it: UTF-8 never uses the two highest bytes

    def encode(self, text: str) -> list[int]:
        """Without the end id."""
        return [byte + len(_RESERVED) for byte in text.encode(errors="replace")]

    def decode(self, ids: Iterable[int]) -> str:
        return b"".join(_WRITTEN.get(index, b"") for index in ids).decode(errors="replace")
