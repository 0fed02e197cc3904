"""Language tags such as `de`, `pt_BR` and `sr@latin`."""

from __future__ import annotations

import re


def subtags(code: str) -> list[str]:
    return re.split("[-_@.]", code.strip().lower())


def base_language(code: str) -> str:
    return subtags(code)[0]


def is_language(tag: str, wanted: str) -> bool:
    """`de` matches `de`, `de-DE` and `DE_de`; `pt_BR` does not match `pt`."""
    have, want = subtags(tag), subtags(wanted)
    return have[: len(want)] == want
