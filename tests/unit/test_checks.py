"""Warnings about a whole corpus, and the script filter."""

import random
import re

import pytest
from support import read_corpus, toy_pair, write_pairs

from doppio.corpus.language_guess import ScriptCheck
from doppio.lines import read_lines


def warnings_of(tmp_path, pairs):
    return " ".join(read_corpus(write_pairs(tmp_path / "a", pairs))[1].warnings)


def toy(count):
    rng = random.Random(0)
    return [toy_pair(rng) for _ in range(count)]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda en, de: (en, de), "^$"),
        (lambda en, de: (de, en), "the sides look swapped"),
        (lambda en, de: (en, f"Le chien a vu le chat, {len(en)} fois."), "the de side reads as fr"),
        (lambda en, de: (en, "你想".encode().decode("cp1252")), "wrong encoding"),
        (lambda en, de: (en, "?" * len(de)), "wrong encoding"),
        (lambda en, de: (en, en), "most targets equal their source"),
        (lambda en, de: (en[:-1] + " .", de), "already tokenised"),
        (lambda en, de: (en.replace("has", "&apos;s"), de), "looks escaped"),
        (lambda en, de: (en, de.replace(" ge", " ge@@ ")), "cut into subwords"),
        (lambda en, de: (en, de.encode().decode("latin-1")), "wrong encoding"),
    ],
)
def test_a_corpus_with_a_fault_gets_its_warning(tmp_path, change, warning):
    assert re.search(warning, warnings_of(tmp_path, [change(*pair) for pair in toy(60)]))


def drifted(pairs, line, shift):
    sources, targets = ([pair[side] for pair in pairs] for side in (0, 1))
    ahead = targets if shift > 0 else sources
    ahead[line - 1 :] = (["A stray line of ordinary length."] * abs(shift) + ahead[line - 1 :])[
        : len(pairs) - line + 1
    ]
    return list(zip(sources, targets, strict=True))


def drift_in(tmp_path, pairs):
    found = re.search(
        r"near line (\d+).* (\d+) line.* too (low|high)", warnings_of(tmp_path, pairs)
    )
    return found and (int(found[1]), int(found[2]) * (1 if found[3] == "low" else -1))


@pytest.mark.parametrize(
    ("count", "line", "shift"),
    [(100, 50, 1), (500, 300, -1), (500, 1, 2), (2000, 700, 40), (25_000, 19_990, -1)],
)
def test_drift_is_found_near_its_line(tmp_path, count, line, shift):
    rng = random.Random(count)
    lengths = [rng.randint(10, 150) for _ in range(count)]
    pairs = [("x" * n, "y" * int(n * rng.uniform(0.9, 1.4))) for n in lengths]
    assert not drift_in(tmp_path, pairs)
    assert not drift_in(tmp_path, sorted(pairs))
    found_line, found_shift = drift_in(tmp_path, drifted(pairs, line, shift))
    assert found_shift == shift
    assert abs(found_line - line) <= 5 + abs(shift)


@pytest.mark.parametrize(("count", "line", "shift"), [(200, 100, 1), (29_000, 21_000, -1)])
def test_drift_is_found_in_real_text(shared, tmp_path, count, line, shift):
    sides = (read_lines(shared / f"data/multi30k/train.{code}.gz") for code in ("en", "de"))
    pairs = list(zip(*sides, strict=True))[:count]
    assert warnings_of(tmp_path, pairs) == ""
    assert drift_in(tmp_path, drifted(pairs, line, shift)) == (pytest.approx(line, abs=10), shift)


@pytest.mark.parametrize(
    ("language", "text", "is_wrong"),
    [
        ("en", "今天天气很好", True),
        ("en", "The word 天气 means weather, and π is a number", False),
        ("de", "Привет, мир", True),
        ("zh", "This is English.", True),
        ("zh_TW", "用 Microsoft Office Word", False),
        ("zh", "GitHub", False),
        ("zh", "안녕하세요", True),
        ("ja", "ありがとう", False),
        ("ru", "12:30", False),
        ("sr", "Dobar dan svima", False),
        ("src", "今天 and anything", False),
    ],
)
def test_a_side_in_another_script_is_told_from_one_that_quotes_it(language, text, is_wrong):
    assert ScriptCheck(language).is_wrong(text) == is_wrong
