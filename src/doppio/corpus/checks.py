"""Warns of faults that no single pair shows: swapped sides, prepared text, and drift."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from doppio.corpus.alignment import find_drift
from doppio.corpus.language_guess import SOURCE, TARGET, guess_for
from doppio.corpus.pairs import Pair
from doppio.corpus.reading import Reading

_BLOCK_PAIRS, _BLOCK_CHARACTERS, _OVERLAP = 20_000, 8_000_000, 200
_SAMPLE = 400
_FEWEST_SIGNS = 3
_RAW_TEXT = (
    "Doppio wants raw text: a model trained on this writes the same, and its scores do not "
    "compare with others."
)
# What it is called, its sign, the share of lines that shows it, and how to undo it.
_SIGNS = [
    ("already tokenised", r"\w [,.](?: |$)", 0.3, "sacremoses detokenize"),
    ("escaped", r"&(?:apos|quot|#9[13]|#124);| @-@ ", 0.01, "sacremoses detokenize"),
    ("already cut into subwords", r"\w@@ \w|(?:^| )\u2581\w", 0.1, ""),
]
# UTF-8 read as Windows-1252 or GBK, and what is left of characters that an encoding lacked.
_MISDECODED = re.compile(
    "[\u00c3\u00d0][\u0080-\u00bf\u0178]|[\u00e2-\u00e9][\u0080-\u00bf\u0152-\u0192\u02c6-\u2122]{2}"
    "|[\u9286\u951b\u9428\ufffd]|\\?{4}"
)


def checked(pairs: Iterable[Pair], name: str, reading: Reading) -> Iterator[Pair]:
    pairs = iter(pairs)
    before: list[Pair] = []
    has_drifted = False
    while block := _next_block(pairs):
        if not before:
            sample = list(islice(block, 0, None, max(1, len(block) // _SAMPLE)))
            _check_languages(sample, name, reading)
            _check_rawness(sample, name, reading)
        has_drifted = has_drifted or _drifts(before + block, name, reading)
        before = block[-_OVERLAP:]
        yield from block


def _next_block(pairs: Iterator[Pair]) -> list[Pair]:
    block, size = [], 0
    for pair in islice(pairs, _BLOCK_PAIRS):
        block.append(pair)
        size += len(pair.source) + len(pair.target)
        if size > _BLOCK_CHARACTERS:
            break
    return block


def _check_languages(sample: list[Pair], name: str, reading: Reading) -> None:
    sample = [pair for pair in sample if pair.source.strip() and pair.target.strip()]
    languages, guess = reading.languages, guess_for(reading.languages)
    differing = [pair for pair in sample if pair.source != pair.target]
    sources, targets = [pair.source for pair in differing], [pair.target for pair in differing]
    if len(sample) >= 10 and 2 * len(differing) < len(sample):
        reading.warn("copies", f"{name}: most targets equal their source. Is it translated?")
    elif guess.side_of_most(sources) == TARGET and guess.side_of_most(targets) == SOURCE:
        reading.warn(
            "swapped sides",
            f"{name}: the sides look swapped: the source reads as {languages.tgt} and the target "
            f"as {languages.src}. Swap the files' names, or a table's columns with --columns",
        )
    else:
        for texts, side, code in (
            (sources, SOURCE, languages.src),
            (targets, TARGET, languages.tgt),
        ):
            if other := guess.other_language(texts, side):
                reading.warn(
                    "other language", f"{name}: the {code} side reads as {other}. Check the file"
                )


def _check_rawness(sample: list[Pair], name: str, reading: Reading) -> None:
    sides = [pair.source for pair in sample], [pair.target for pair in sample]

    def shows(sign: str | re.Pattern[str], share: float) -> bool:
        count = max(sum(bool(re.search(sign, line)) for line in side) for side in sides)
        return count >= max(min(_FEWEST_SIGNS, len(sample)), share * len(sample))

    if found := [(what, undo) for what, sign, share, undo in _SIGNS if shows(sign, share)]:
        undo = f" `{found[0][1]}` undoes most of it" if found[0][1] else " Join the pieces first"
        kinds = " and ".join(what for what, _ in found)
        reading.warn("prepared text", f"{name}: the text looks {kinds}. {_RAW_TEXT}{undo}")
    if shows(_MISDECODED, 0.02):
        reading.warn(
            "wrong decoding",
            f"{name}: the text looks as if it was decoded in a wrong encoding, here or before. "
            "Check --encoding, or export it again as UTF-8",
        )


def _drifts(pairs: list[Pair], name: str, reading: Reading) -> bool:
    drift = find_drift([len(pair.source) for pair in pairs], [len(pair.target) for pair in pairs])
    if drift:
        line = pairs[drift.first].origin.rpartition(":")[2]
        reading.warn(
            "drift",
            f"{name}: the sides seem to drift apart near line {line}: going by their lengths, each "
            f"translation from there stands {abs(drift.shift)} line(s) too "
            f"{'low' if drift.shift > 0 else 'high'}. Look there for a missing or extra line",
        )
    return drift is not None
