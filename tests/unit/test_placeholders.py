import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from placeholder_samples import PLACEHOLDERS

from doppio.io.lines import read_lines
from doppio.text.placeholders import find_copies, find_placeholders, find_shared
from doppio.text.restore import restore_placeholders
from doppio.text.tokenizer import Tokenizer
from doppio.text.tokens import JOINER, to_text, to_units

TOKENIZER = Tokenizer("en")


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
        *["100% sure", "50% off", "20%off", "eine 50%ige Lösung", "5 % d'eau", "10 % i dag"],
        *["a < b and c > d", "x<y and y>z", "<No title>", "{ a b }", "R&D; me @ home"],
        *["$50, $2.50 or US$6", "Note:this", "Note : this", "at 10:30pm", "Wow!great", "a :-) b"],
        *["well--maybe", "so -- then", "Ein- und Ausgabe", "e-mail", "~5 minutes", "~user"],
        *["he [sic] said [1][2]", "2 * 3 * 4", "Leser*innen und Autor*innen", "f**k this s**t"],
        *["don`t say it`s", "`old' and `quotes'", "``old'' and ``quotes''", "#1 fan", "a_b_c"],
    ],
)
def test_ordinary_text_is_not_taken_for_one(text):
    assert find_placeholders(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%sLearn more%s", "%s %s"),
        ("%dx%d, %s-%s, %Y%m%d, %ld%%", "%dx %d %s %s %Y %m %d %ld%%"),
        ("%first%%last% %1%2", "%first% %last% %1 %2"),
        (":from-:to of :total", ":from :to :total"),
        ("[b]bold[/b] [sic]", "[b] [/b]"),
        ("[![a %s](b.png)](c_(d))", "[ ![ %s ](b.png) ](c_(d))"),
        ("[X0X](optional) [X5X][X9X]", "[X0X] [X5X] [X9X]"),
        ("`%s' and `%s'", "%s %s"),
    ],
)
def test_placeholders_that_stand_close_are_told_apart(text, expected):
    assert [each.text for each in find_placeholders(text)] == expected.split()


def test_real_prose_has_hardly_any(shared):
    files = [*shared.glob("data/multi30k/val.*"), *shared.glob("data/ntrex/*")]
    files += shared.glob("data/wmt/wmt22/*.ref.A.de.gz")
    lines = [line for path in files for line in read_lines(path)]
    assert len(lines) > 11_000
    assert sum(bool(find_placeholders(line)) for line in lines) < len(lines) / 200


def test_the_target_gets_the_sources_slots_and_keeps_its_own_as_text():
    source = find_placeholders("{a} before {b}, %s and %s")
    copies = find_copies("%s {b} {c} nach {a} %s", source)
    assert [each.slot[1:-1] for each in copies] == ["var3", "var2", "var1", "var4"]


def test_a_pair_shares_only_the_placeholders_that_its_target_copies():
    sides = find_shared("%s &amp; %s see {a} at https://a.org", "{a} und %s auf https://a.de")
    assert [[(each.start, each.slot[1:-1]) for each in side] for side in sides] == [
        [(0, "var1"), (16, "var4")],
        [(0, "var4"), (8, "var1")],
    ]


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
        ("the @name file", "die [var1] +-+ Datei", "die @name-Datei"),
        ("the :name file", "die [var1] + Datei", "die :name Datei"),
        ("the ``x`` file", "die [var1] + datei", "die ``x`` datei"),
        ("[X0X] has [X9X]", "[var2] gehören [var1]", "[X0X] gehören [X9X]"),
        ("{% if a %}x{% endif %}", "[var2] + y + [var1]", "{% if a %}y{% endif %}"),
        ("%B %d", "[var2] +. [var1]", "%d. %B"),
        ("%count% of %total%", "[var2] zu [var1]", "%total% zu %count%"),
        ("a [red](x) dog", "ein [close1] roter [open1] Hund", "ein [roter](x) Hund"),
        ("the [help](x) page", "die [open1] + [close1] +-+ Hil+ fe da", "die [Hilfe](x) da"),
        ("see **it**.", "sieh e+ s [open1] [close1] +.", "sieh **es**."),
        ("a <b><i>b</i></b>", "[open1] [open2] [close1] [close2] x y", "<b><i>x</i></b> y"),
        ('a <i class="x"></i> b', "x [open1] + [close1] y", 'x <i class="x"></i> y'),
        ("a</b> b <b>c", "x [open1] y [close1] z", "x</b> y <b>z"),
        ("%d percent", "[var1] %", "%d %%"),
        ("50 percent", "50 %", "50 %"),
        ("50 percent", "%50", "%50"),
        ("(empty)", "<leer>", "<leer>"),
        ("<b>a</b>", "[open1] x [close1] <i> y", "<b>x</b> y"),
        ("one file", "%(count)s Datei", "Datei"),
        ("{n} files", "[var1] { Dateien", "{n} Dateien"),
        ("open ''{0}''", "l +'+ ouvrir [var1]", "l''ouvrir ''{0}''"),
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
