"""A function's results in a dict of bounded size, which is read at a dict's speed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


class Memo(dict[str, Value]):
    def __init__(self, compute: Callable[[str], Value], size: int) -> None:
        super().__init__()
        self._compute, self._size = compute, size

    def __missing__(self, key: str) -> Value:
        if len(self) >= self._size:
            # The newer half goes: a common word is met early, so most late comers are rare.
            while len(self) > self._size // 2:
                self.popitem()
        value = self[key] = self._compute(key)
        return value
