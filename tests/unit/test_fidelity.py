"""What the rules promise of a translation, shown with models that know only a few sentences."""

import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
from fake_models import LANG, hostile
from hypothesis import given
from hypothesis import strategies as st

from doppio.config.schema import DecodeSettings
from doppio.formats.glossaries.terms import Term
from doppio.languages.pairs import Languages
from doppio.text.segments import PluralForm, Segment
from doppio.translate.aids import Aids
from doppio.translate.glossary import Glossary
from doppio.translate.segments import lexicon
from doppio.translate.segments.path import SegmentPath
from doppio.translate.segments.rules import rules_for
from doppio.translate.translator import Translator

COMMON = """Delete delete Open open Save save File file files the this selected pages Sign in
with as Preferences name page is too short Berlin URL I can help Edit Exit Cut Warning"""
SLOT = "⟦var1⟧"
SURE, UNSURE = -0.1, -10.0


@pytest.fixture(autouse=True)
def common_words(monkeypatch):
    """Give the vocabulary of characters the knowledge of one with pieces."""
    known = set(COMMON.split())
    monkeypatch.setattr(lexicon.Lexicon, "_pieces", lambda _, w: 1 if w in known else len(w))


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(lexicon, "_SMALL", range(1000))


def ids_of(text):
    encoder = SegmentPath(LANG).encoder
    passage = encoder.whole("{1} {2}")
    return encoder.encode_target(passage, re.sub(r"⟦var(\d)⟧", r"{\1}", text))[:-1]


def model(phrases, score=UNSURE, tgt="de", **aids):
    """It translates these sources and no other; a list is a beam. `read` has what it was given."""

    def search(group, *_):
        sources = [LANG.source.decode_text(ids) for ids in group]
        translator.read += sources
        beams = ([found] if isinstance(found := phrases[s], str) else found for s in sources)
        return [[SimpleNamespace(ids=ids_of(text), score=score) for text in beam] for beam in beams]

    lang = replace(LANG, tgt=tgt)
    translator = Translator(search, lang, DecodeSettings(beam=4, alpha=0), aids=Aids(**aids))
    translator.read = []
    return translator


def outcome(translator, segment):
    (result,) = translator.review([segment])
    return result.translation, *result.problems


def glossary(**terms):
    return Glossary((Term(s, (t,) if t else ()) for s, t in terms.items()), Languages("en", "de"))


def test_a_line_that_passes_is_searched_once_and_not_changed():
    translator = model({"at least 14": ["mindestens 14", "wenigstens 14"]})
    assert outcome(translator, "at least 14") == ("mindestens 14",)
    assert translator.read == ["at least 14"]


def test_the_beam_is_tried_before_another_search():
    translator = model({"at least 14": ["mindestens 1", "mindestens", "wenigstens 14"]})
    assert outcome(translator, "at least 14") == ("wenigstens 14",)
    assert translator.read == ["at least 14"]


@pytest.mark.parametrize(
    ("source", "wrong", "masked", "right"),
    [
        ("Delete 1,024 files", "124 weg", f"Delete {SLOT} files", "1.024 weg"),
        ("Save 50% now", "50 weg", f"Save {SLOT} now", "50% weg"),
        ("Sign in with GitHub", "Hilfe weg", f"Sign in with {SLOT}", "GitHub weg"),
        ("Open my.yaml", "mein weg", f"Open {SLOT}", "my.yaml weg"),
    ],
)
def test_a_lost_number_or_name_is_masked_in_another_search(source, wrong, masked, right):
    assert outcome(model({source: wrong, masked: f"{SLOT} weg"}), source) == (right,)


def test_a_mask_that_the_model_drops_is_put_in_and_flagged():
    translator = model({"Save 14": "Sichern", f"Save {SLOT}": "Sichern"})
    assert outcome(translator, "Save 14") == ("Sichern 14", "placement")


def test_a_variable_that_the_model_drops_is_flagged_unless_the_beam_has_it():
    source = f"Save {SLOT}"
    assert outcome(model({source: "Sichern"}), "Save %s") == ("Sichern %s", "tag")
    assert outcome(model({source: ["Sichern", f"{SLOT} sichern"]}), "Save %s") == ("%s sichern",)


def test_without_retries_a_fault_is_only_flagged(caplog):
    translator = model({"Save 14": ["1 sichern", "14 sichern"]})
    assert translator.translate(["Save 14"], retry=False) == ["1 sichern"]
    assert caplog.messages == ["line 1: a number is changed or missing"]


def test_a_fault_that_nothing_mends_is_flagged_warned_of_and_less_confident(caplog):
    translator = model({"Save": "55 sichern", "Open": "Aufmachen."}, SURE)
    wrong, right = translator.review(["Save", "Open"])
    assert (wrong.problems, right.problems) == (("number",), ())
    assert 0 < wrong.confidence < 0.6 * right.confidence <= 1
    translator.translate(["Open", "Save"])
    assert caplog.messages == ["line 2: a number is changed or missing"]


def test_only_the_sentence_that_fails_is_searched_again():
    phrases = {"Open it.": "Auf.", "Save 14.": "Zu.", f"Save {SLOT}.": f"{SLOT} zu."}
    translator = model(phrases)
    assert translator.translate(["Open it. Save 14."], split_sentences=True) == ["Auf. 14 zu."]
    assert sorted(translator.read) == sorted(phrases)


def test_a_remedy_that_brings_on_another_fault_gets_another():
    phrases = {
        "Save 14 in GitHub": "14 in Hilfe",
        f"Save 14 in {SLOT}": f"1 in {SLOT}",
        f"Save {SLOT} in ⟦var2⟧": f"{SLOT} in ⟦var2⟧ ab",
    }
    assert outcome(model(phrases), "Save 14 in GitHub") == ("14 in GitHub ab",)


def test_the_model_may_inflect_a_term_and_else_it_is_put_in():
    terms = glossary(folder="Mappe", Zentrix="")
    phrases = {"Open folders": "Ordner auf", "Open Mappe": "Mappen auf"}
    assert outcome(model(phrases, glossary=terms), "Open folders") == ("Mappen auf",)
    phrases |= {"Open Mappe": "Map auf", f"Open {SLOT}": f"{SLOT} auf", "Open folder": "Ordner auf"}
    translator = model({**phrases, "Open Zentrix": "Zentrum auf"}, glossary=terms)
    assert outcome(translator, "Open folder") == ("Mappe auf",)
    assert outcome(translator, "Open folders") == ("Mappe auf", "inflection")
    assert outcome(translator, "Open Zentrix") == ("Zentrix auf",)


def test_a_term_that_starts_a_sentence_is_read_with_a_capital():
    phrases = {"Save this": "Dies sichern", "Ablegen this": "Ablegen bitte"}
    translator = model(phrases, glossary=glossary(save="ablegen"))
    assert outcome(translator, "Save this") == ("Ablegen bitte",)


def test_a_term_wins_over_the_number_inside_it():
    terms = glossary(**{"level 2": "Stufe 2"})
    phrases = {"Open level 2": "Ebene auf", "Open Stufe 2": "Stufe 2 auf"}
    assert outcome(model(phrases, glossary=terms), "Open level 2") == ("Stufe 2 auf",)


@pytest.mark.usefixtures("small")
def test_a_small_model_reads_numbers_as_variables_and_copies_names_that_it_never_saw():
    phrases = {
        f"Save {SLOT} files": f"{SLOT} Dateien",
        "Save 1 file": "1 Datei",
        "Open Zentrix now": "Zentrum auf",
        "Open zentrix now": "Zentrum auf",
        f"Open {SLOT} now": f"{SLOT} auf",
    }
    translator = model(phrases)
    lines = ["Save 1,024 files", "Save 1 file", "Open Zentrix now"]
    assert translator.translate(lines) == ["1.024 Dateien", "1 Datei", "Zentrix auf"]
    assert outcome(model(phrases, SURE), "Open Zentrix now") == ("Zentrum auf",)


@pytest.fixture
def of_prose(monkeypatch):
    """Leave the vocabulary the one slot that a few stray entities give a corpus of prose."""
    kind = type(LANG.source)
    find = kind.symbol_id
    later = ("⟦var2⟧", "⟦var3⟧")
    monkeypatch.setattr(kind, "symbol_id", lambda v, name: None if name in later else find(v, name))


@pytest.mark.usefixtures("small", "of_prose")
def test_a_small_model_of_prose_reads_numbers_as_they_are():
    assert outcome(model({"Save 14 files": "14 Dateien"}), "Save 14 files") == ("14 Dateien",)


@pytest.mark.usefixtures("small", "of_prose")
def test_a_small_model_of_prose_copies_a_name_but_only_flags_what_may_be_an_adjective():
    phrases = {
        "Open the Mexican page": "mexikanische Seite auf",
        "Open the mexican page": "mexikanische Seite auf",
        "Open in Zentrix": "in Zentrum auf",
        "Open in zentrix": "in Zentrum auf",
        f"Open in {SLOT}": "auf in",
    }
    assert outcome(model(phrases), "Open the Mexican page") == ("mexikanische Seite auf", "name")
    assert outcome(model(phrases), "Open in Zentrix") == ("auf in Zentrix", "placement")


def test_a_plural_form_is_made_for_its_count():
    translator = model(
        {"3 days": "3 dnya", "7 days": "dney", f"{SLOT} days": f"{SLOT} dney"}, tgt="ru"
    )
    forms = [PluralForm("few", 3, "%d"), PluralForm("many", 7, "%d")]
    found = translator.review(Segment("%d days", plural=form) for form in forms)
    assert [each.translation for each in found] == ["%d dnya", "%d dney"]


def test_a_count_that_is_all_that_the_model_writes_is_masked():
    translator = model({"7 days": "7", f"{SLOT} days": f"{SLOT} dney"}, tgt="ru")
    assert outcome(translator, Segment("%d days", plural=PluralForm("many", 7, "%d"))) == (
        "%d dney",
    )


def test_a_translation_that_is_too_long_gives_way_to_a_shorter_or_is_flagged():
    translator = model({"Save": ["Abspeichern", "Save", "Sichern"]})
    found = [outcome(translator, Segment("Save", max_length=most)) for most in (11, 7, 6)]
    assert found == [("Abspeichern",), ("Sichern",), ("Abspeichern", "max-length")]


@pytest.mark.parametrize(
    ("line", "read", "written", "expected"),
    [
        ("DELETE", "Delete", "löschen", "LÖSCHEN"),
        ("OPEN THE URL IN BERLIN", "Open the URL in Berlin", "groß", "GROSS"),
        ("WARNING: SAVE %s", f"Warning: Save {SLOT}", f"{SLOT} weg", "%s WEG"),
        ("OPEN my.yaml", "Open my.yaml", "my.yaml auf", "my.yaml AUF"),
        ("OK", "OK", "OK", "OK"),
        ("OK", "OK", "Aceptar", None),
        ("&1 Open", "1 Open", "1 auf", "&1 auf"),
        ("&MP3 files", "MP3 files", "MP3-Dateien", "MP3-&Dateien"),
        ("_Open this_ page", "_Open this_ page", "_Diese Seite_ auf", None),
        (
            "OPEN A PDF WITH THE CPU",
            "Open a PDF with the CPU",
            "PDF und CpU sind auf",
            "PDF UND CPU SIND AUF",
        ),
        (
            "Delete Selected Pages in Berlin",
            "Delete selected pages in Berlin",
            "Seiten in Berlin weg",
            None,
        ),
        ("&File", "File", "Datei", "&Datei"),
        ("_Open", "Open", "öffnen", "_öffnen"),
        ("Save &As...", "Save As...", "Sichern als...", "Sichern &als..."),
        ("E&xit", "Exit", "Ende", "&Ende"),
        ("&Edit %s", f"Edit {SLOT}", f"{SLOT} bearbeiten", "%s b&earbeiten"),
        ("Pre_ferences", "Preferences", "Optionen", "_Optionen"),
        ("&DELETE", "Delete", "weg", "&WEG"),
        ("&Save && open", "Save & open", "Zu & auf", "&Zu && auf"),
        ("Delete file(&D)...", "Delete file...", "Weg...", "Weg(&D)..."),
        ("R&D and AT&T", "R&D and AT&T", "R&D und AT&T", None),
        ("Open file_name", "Open file_name", "file_name auf", None),
        ("Open max_size", "Open max_size", "max_size auf", None),
        ("Open pa_ges", "Open pages", "Seiten auf", "_Seiten auf"),
        ("%%s pages", f"{SLOT} pages", f"{SLOT} Seiten", "%%s Seiten"),
        ("the _id is short.", "the _id is short.", "_id ist kurz.", None),
        ("\u200fThe pa\u00adge\u200b is\ufeff short", "The page is short", "Sie ist kurz", None),
        ("Open \u2068%s\u2069?", f"Open {SLOT}?", f"{SLOT} auf?", "\u2068%s\u2069 auf?"),
    ],
)
def test_the_model_reads_a_plain_sentence(line, read, written, expected):
    assert outcome(model({read: written}), line) == (expected or written,)


@pytest.mark.parametrize("line", ["PDF를 열기", "打开 Delete Open Page", "افتح URL PDF"])
def test_names_in_a_script_without_capitals_are_neither_a_shout_nor_a_title(line):
    assert [rule for rule in rules_for(LANG) if rule.prepare(line, Segment(line))] == []


@pytest.mark.parametrize(
    ("line", "read", "expected"),
    [
        ("Delete Selected Smart Pages", "Delete selected Smart Pages", "Smart Pages weg"),
        ("DELETE SMART PAGES", "Delete SMART PAGES", "SMART PAGES WEG"),
    ],
)
def test_a_term_keeps_the_capitals_by_which_it_is_known(line, read, expected):
    masked = f"{read[: -len('Smart Pages')]}{SLOT}"
    phrases = {read: "Kluge Seiten weg", masked: f"{SLOT} weg"}
    assert outcome(model(phrases, glossary=glossary(**{"Smart Pages": ""})), line) == (expected,)


def test_turkish_capitals_keep_their_dots():
    assert outcome(model({"Delete": "sil"}, tgt="tr"), "DELETE") == ("SİL",)


@given(
    st.lists(
        st.sampled_from(["Open", "14", "2024", "GitHub", "a_b", "my.txt", "%s", "{x}"]), max_size=7
    ),
    st.integers(0, 99),
)
def test_a_hostile_model_loses_no_number_name_or_accelerator(words, seed):
    (result,) = hostile(seed, []).review([" ".join(["&Save", *words])])
    assert result.translation.count("&") == 1
    kept = Counter(re.findall(r"14|2024|GitHub|a_b|my\.txt|%s|\{x\}", result.translation))
    assert kept.keys() == set(words) - {"Open"} or {"number", "name"} & set(result.problems)
    assert all(kept[each] == words.count(each) for each in ("%s", "{x}"))
