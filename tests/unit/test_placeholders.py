import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doppio.text.placeholders import find_copies, find_placeholders
from doppio.text.restore import restore_placeholders
from doppio.text.tokenizer import Tokenizer
from doppio.text.tokens import JOINER, to_text, to_units

TOKENIZER = Tokenizer("en")
PLACEHOLDERS = [
    *["%s", "%d", "%(name)s", "%(n).2f", "%1$s", "%05.1f", "%lld", "%1", "%%", "%{count}"],
    *["{0}", "{}", "{name}", "{size:.1f}", "{{ user.name }}", "{% if x %}", "${x}", "$HOME"],
    *["%PATH%", "$1", "%L1", "%d%%", "%(name)", "{0:%Y-%m-%d %H:%M}", "o'brien@example.org"],
    *["{n, plural, one {# item} other {{n} items}}", '<a title="a > b">'],
    *["<br/>", "<b>", "</b>", '<a href="%(url)s" class="x">', "<0>", "&nbsp;", "&#39;"],
    *["https://example.org/a_(b)?c=1&d=%20#e", "www.example.org", "first.last+x@mail.example.org"],
]


def restore(source, output):
    """`output` is what the model wrote, with + for the joiner and [x] for a slot."""
    placeholders = find_placeholders(source)
    tokens = output.translate(str.maketrans("+[]", JOINER + "⟦⟧")).split()
    units = TOKENIZER.split(source, placeholders)
    return to_text(restore_placeholders(to_units(tokens), units, placeholders))


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
@pytest.mark.parametrize(
    "frame", ["{}", "See {}.", "(see {})", '"{}", or', "见 {}。", "请访问{}了解"]
)
def test_a_placeholder_is_found_whole(placeholder, frame):
    assert [each.text for each in find_placeholders(frame.format(placeholder))] == [placeholder]


@pytest.mark.parametrize(
    "text",
    [
        "100% sure",
        "eine 50%ige Lösung",
        "a < b and c > d",
        "$50, $2.50 or US$6",
        "<No title>",
        "R&D; @home",
        "{ a b }",
    ],
)
def test_ordinary_text_is_not_taken_for_one(text):
    assert find_placeholders(text) == []


def test_the_target_gets_the_sources_slots_and_keeps_its_own_as_text():
    source = find_placeholders("{a} before {b}, %s and %s")
    copies = find_copies("%s {b} {c} nach {a} %s", source)
    assert [each.slot[1:-1] for each in copies] == ["var3", "var2", "var1", "var4"]


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("On <i>%(day)s</i>.", "Am [open1] + [var1] + [close1] +.", "Am <i>%(day)s</i>."),
        ("On <i>%(day)s</i>.", "Am [open1] [var1] [close1] +.", "Am <i>%(day)s</i>."),
        ("On <i>%(day)s</i>.", "Am +.", "Am <i>%(day)s</i>."),
        ("{a} before {b}", "[var2] nach [var1]", "{b} nach {a}"),
        ("%s has %d", "[var2] gehören [var1]", "%s gehören %d"),
        ("Delete %s now", "[var1] jetzt [var1] [var2] löschen", "%s jetzt löschen"),
        ("Hello %s!", "Hallo +!", "Hallo %s!"),
        ("%s saved", "gespeichert", "%s gespeichert"),
        ("a <b>red</b> dog", "ein [close1] roter [open1] Hund", "ein <b>roter</b> Hund"),
        ("a <b>red</b> dog", "ein ro+ ter Hund", "ein <b>roter</b> Hund"),
        ("a b c <b>d</b> e f g h", "eins zwei", "eins <b>zwei</b>"),
        ("see www.a.org now", "siehe + [var1] + jetzt", "siehe www.a.org jetzt"),
        ("the %s server", "der [var1] +-+ Server", "der %s-Server"),
    ],
)  # fmt: skip
def test_restoring(source, output, expected):
    assert restore(source, output) == expected


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*PLACEHOLDERS, "word", "other", ","]), max_size=14),
    st.lists(
        st.sampled_from(["Wort", "an+", "+.", "+", "[var1]", "[var2]", "[open1]", "[close1]"])
    ),
)
def test_each_placeholder_comes_through_once_whatever_the_model_writes(source_words, output):
    source = " ".join(source_words)
    before, after = (
        find_placeholders(text) for text in (source, restore(source, " ".join(output)))
    )
    assert sorted(each.text for each in after) == sorted(each.text for each in before)
    assert [p.text for p in after if p.is_positional] == [p.text for p in before if p.is_positional]
