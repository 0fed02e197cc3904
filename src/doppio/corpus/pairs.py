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

    def includes(self, language: str) -> bool:
        return is_language(self.src, language) or is_language(self.tgt, language)


def is_language(tag: str, wanted: str) -> bool:
    """`de` matches `de`, `de-DE` and `DE_de`; `pt_BR` does not match `pt`."""
    have, want = (re.split("[-_@.]", code.lower()) for code in (tag, wanted))
    return have[: len(want)] == want


def base_language(code: str) -> str:
    return re.split("[-_@]", code.lower())[0]
