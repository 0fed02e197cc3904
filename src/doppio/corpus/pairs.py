"""What every reader yields, and the languages that it is asked for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from doppio.errors import DoppioError


class Pair(NamedTuple):
    source: str
    target: str
    origin: str  # FILE:LINE, or FILE:#ENTRY in a binary file
    other_targets: tuple[str, ...] = ()  # further references, which only scoring uses


@dataclass(frozen=True)
class Languages:
    src: str
    tgt: str

    def __post_init__(self) -> None:
        for flag, code in (("--src", self.src), ("--tgt", self.tgt)):
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_@-]*", code):
                raise DoppioError(f"{flag} {code!r} is not a language code such as en or pt_BR.")
        if self.src.lower() == self.tgt.lower():
            raise DoppioError(
                f"--src and --tgt are both {self.src}. They name the two sides' files, so they "
                "must differ; for a task within one language, use names such as src and tgt."
            )

    def __str__(self) -> str:
        return f"{self.src}-{self.tgt}"


def unwrap(text: str) -> str:
    """One line, from text that a file wraps and indents."""
    if "\n" not in text:
        return text.strip(" \t\r")
    return " ".join(filter(None, (line.strip(" \t\r") for line in text.split("\n"))))
