from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doppio.errors import DoppioError
from doppio.text.lang import Lang
from doppio.text.passages import PassageCodec, join_passages
from doppio.text.placeholders import find_placeholders
from doppio.text.tokenizer import Tokenizer
from doppio.text.tokens import BYTES, JOINER, normalize, to_text, to_tokens, to_units

AWKWARD = [
    "L'amitié, yesterday’s news: geht's? and/or",
    "@@ a@@ @@b &amp; <unk> </w> | _ @-@ DOTDOTMULTI ...",
    "See https://example.org/a_b?c=1&d=(2), or me@example.org.",
    "नमस्ते, दुनिया। 안녕하세요! 今天天气很好。",
    "Nom\u00a0: «\u202fok\u202f» \u3000 \x00\x1b[0m 🙂\u200d🙂",
    f"{JOINER} a{JOINER}b ⟦var1⟧ ⟦x41⟧ ⟦eos⟧ \ufffc",
    "<strong>%(date)s</strong>, {0}${x}%s",
    '"Dr. U.S.A. 5,300.50-km" (e.g. this)',
]
FRAGMENTS = st.sampled_from([*" ".join(AWKWARD).split(" "), " ", " ", "\t", "\r", "-", "'", "."])
TEXT = st.lists(FRAGMENTS | st.text(max_size=6), max_size=12).map("".join)
TOKENIZERS = {language: Tokenizer(language) for language in ("en", "de", "fr", "zh", "xx")}


def learn(lines, merges=40, max_length=1000):
    split = (TOKENIZERS["en"].split(line, find_placeholders(line)) for line in lines)
    counts = Counter(token for units in split for token in to_tokens(units))
    return Lang.learn("en", "de", max_length, counts, merges)


LANG = learn([*AWKWARD[:3], "the other mother, the other brother <b>%s</b>"] * 3)
CODEC = PassageCodec(LANG)
EVERY_SLOT = PassageCodec(learn(["".join(f"<t{i}>a</t{i}> %s" for i in range(9))] * 2))


@settings(max_examples=300)
@given(TEXT, st.sampled_from(sorted(TOKENIZERS)))
def test_tokens_pieces_and_ids_give_the_line_back(line, language):
    text = normalize(line)
    ids = LANG.vocabulary.encode(LANG.segment(to_tokens(TOKENIZERS[language].split(text))))
    assert to_text(to_units(LANG.vocabulary.decode(ids))) == text


@pytest.mark.parametrize("line", AWKWARD)
def test_a_model_that_copies_returns_the_line_as_typed(line):
    (passage,) = EVERY_SLOT.encode(line)
    assert EVERY_SLOT.decode(passage, passage.ids) == line


def test_accents_are_composed():
    assert normalize("e\u0301te\u0301") == "été"


def test_moses_decides_the_cuts_and_punctuation_takes_the_joiner():
    tokens = to_tokens(TOKENIZERS["en"].split("(Mr. Lee's e-mail.)"))
    assert " ".join(tokens).replace(JOINER, "+") == "(+ Mr. Lee +'s e +-+ mail +. +)"


@given(st.lists(st.integers(0, len(LANG.vocabulary) - 1), max_size=20))
def test_no_mark_or_line_end_reaches_the_user_whatever_the_model_writes(ids):
    (passage,) = CODEC.encode("the mother")
    text = CODEC.decode(passage, ids)
    assert len(text.splitlines()) <= 1
    assert JOINER not in text
    assert "⟦" not in text


def test_new_words_of_known_letters_need_no_bytes():
    assert not set(LANG.segment(["rehtom", "thethe"])) & set(BYTES)


@pytest.mark.parametrize("lines", [[], ["a"], ["ab", "ab"], ["a\u00a0b \x85 c\u2028d"] * 2])
def test_tiny_and_odd_text_gives_codes_that_load_again(tmp_path, lines):
    lang = learn(map(normalize, lines))
    lang.save(tmp_path)
    assert Lang.load(tmp_path).digest == lang.digest
    assert to_text(to_units(lang.segment(["abc"]))) == "abc"


def test_an_edited_vocabulary_is_refused(tmp_path):
    LANG.save(tmp_path)
    (tmp_path / "vocab.txt").write_bytes((tmp_path / "vocab.txt").read_bytes() + b"new\n")
    with pytest.raises(DoppioError, match=r"vocab\.txt is not the file that was learnt"):
        Lang.load(tmp_path)


@pytest.mark.parametrize(
    "line", ["the other one. " * 40, "the other " * 90, "天" * 200, "%s a " * 50]
)
def test_a_long_line_is_cut_into_passages_that_fit_and_lose_nothing(line):
    passages = PassageCodec(learn(["the other one. %s"] * 2, max_length=20)).encode(line)
    assert all(len(passage.ids) <= 21 for passage in passages)
    assert join_passages([passage.text for passage in passages]) == line.strip()
