"""Filling gettext catalogs and templates, and updating a catalog that is named as the output."""

import io
import shutil
import subprocess

import polib
import pytest
from babel.messages import Catalog, pofile
from hypothesis import given
from hypothesis import strategies as st
from line_translators import by_lines, without_notes
from support import EN_DE, pairs_in, shout

from doppio.errors import DoppioError
from doppio.formats.documents.filling import translate_file, translate_into
from doppio.formats.input_file import InputFile
from doppio.formats.reading import ReadContext
from doppio.languages.pairs import Languages

GERMAN_PLURALS = "Plural-Forms: nplurals=2; plural=(n != 1);"
PLURAL = '#, c-format\nmsgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'


def header(*fields):
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields) + "\n"


GERMAN = header("Language: de", "Content-Type: text/plain; charset=UTF-8", GERMAN_PLURALS)


def fill(path, text=None, tgt="de", translate=shout):
    if text is not None:
        path.write_text(text)
    return translate_file(
        InputFile.at(path), ReadContext(Languages("en", tgt)), "", by_lines(translate, tgt)
    )


def update(folder, template, catalog):
    (folder / "a.pot").write_text(template)
    (folder / "de.po").write_bytes(catalog.encode())
    translate_into(
        folder / "de.po", folder / "a.pot", ReadContext(Languages("en", "de")), "", by_lines(shout)
    )
    return (folder / "de.po").read_bytes().decode()


@pytest.fixture
def msgfmt():
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")

    def check(text):
        command = ["msgfmt", "-c", "-f", "-o", "-", "-"]
        done = subprocess.run(command, input=text.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    return check


@pytest.mark.parametrize(
    ("tgt", "forms"), [("de", 2), ("ru", 3), ("ja", 1), ("ar", 6), ("nl_BE", 2), ("sr@latin", 3)]
)
@pytest.mark.parametrize(
    "start",
    [
        "",
        header("Content-Type: text/plain; charset=ASCII"),
        header("Language: en", "Content-Type: text/plain; charset=UTF-8", GERMAN_PLURALS),
        "#, fuzzy\n"
        + header("Language: ", 'Plural-Forms: nplurals=INTEGER;"\n" plural=EXPRESSION;'),
        'msgid ""\nmsgstr "Project-Id-Version: x"\n\n',
    ],
    ids=["none", "ascii", "english", "xgettext", "unended"],
)
def test_a_template_gets_the_targets_header(tmp_path, msgfmt, start, tgt, forms):
    def translate(lines):
        return [f"{line} é" for line in lines]

    text = fill(tmp_path / "a.pot", start + PLURAL.format("One file"), tgt, translate).document.text
    catalog = polib.pofile(text)
    assert catalog.metadata["Language"] == tgt
    assert catalog.metadata["Plural-Forms"].startswith(f"nplurals={forms};")
    assert catalog.metadata["Content-Type"].endswith("charset=UTF-8")
    assert len(catalog[0].msgstr_plural) == forms
    assert not text.startswith("#, fuzzy")
    if tgt in ("de", "ru"):  # Russian's first form also serves 21
        assert catalog[0].msgstr_plural[0] == {"de": "One file é", "ru": "%d file é"}[tgt]
    msgfmt(text)


def test_a_template_from_pybabel_passes_msgfmt(tmp_path, msgfmt):
    template, written = Catalog(project="app"), io.BytesIO()
    template.add(("%(num)d day", "%(num)d days"))
    template.add("Hello {name}, it is\nall done\n", context="greeting")
    pofile.write_po(written, template)
    result = fill(tmp_path / "a.pot", written.getvalue().decode(), "pl")
    assert (result.translated, result.left) == (2, 0)
    assert not pofile.read_po(io.StringIO(result.document.text)).fuzzy
    msgfmt(result.document.text)


def test_a_singular_with_directives_of_its_own_gives_way_to_the_plural(tmp_path, msgfmt):
    text = fill(tmp_path / "a.po", GERMAN + PLURAL.format("%s file")).document.text
    assert polib.pofile(text)[0].msgstr_plural == {0: "%d FILES", 1: "%d FILES"}
    msgfmt(text)


def test_an_english_catalog_is_a_template_only_without_translations_of_its_own(tmp_path):
    start = header("Language: en")
    copied = fill(tmp_path / "a.po", start + 'msgid "Save"\nmsgstr "Save"\n')
    assert polib.pofile(copied.document.text)[0].msgstr == "SAVE"
    with pytest.raises(DoppioError, match="a catalog for en"):
        fill(tmp_path / "a.po", start + 'msgid "save.button"\nmsgstr "Save"\n')


def test_what_is_read_only_or_left_untranslated_is_neither_marked_nor_counted(tmp_path):
    entries = '#, read-only\nmsgid "Brand"\nmsgstr ""\n\nmsgid "Good\\nhard"\nmsgstr ""\n\n'
    result = fill(
        tmp_path / "a.po",
        f'{GERMAN}{entries}msgid "Easy"\nmsgstr ""\n',
        translate=lambda lines: [None if line == "hard" else line.upper() for line in lines],
    )
    assert (
        without_notes(result.document.text)
        == f'{GERMAN}{entries}#, fuzzy\nmsgid "Easy"\nmsgstr "EASY"\n'
    )
    assert result[1:] == (1, 0, 1)


@pytest.mark.parametrize(
    ("language", "tgt", "written"), [("sr@latin", "sr", "Сачувај"), ("zh_TW", "zh", "打开这个文件")]
)
def test_a_catalog_is_not_filled_in_its_languages_other_script(tmp_path, language, tgt, written):
    text = header(f"Language: {language}") + 'msgid "Save"\nmsgstr ""\n'
    with pytest.raises(DoppioError, match=f"--tgt {language}"):
        fill(tmp_path / "a.po", text, tgt, lambda lines: [written for _ in lines])
    assert fill(
        tmp_path / "a.po", text, tgt, lambda lines: ["開啟 otvori" for _ in lines]
    ).translated


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_existing_catalog_keeps_its_bytes_and_gains_the_new_messages(tmp_path, msgfmt, end):
    own = '# checked\nmsgid   "Open"\nmsgstr "Aufmachen"\n\nmsgid "Gone"\nmsgstr "Weg"\n\n'
    own += '#, fuzzy\nmsgid "Guess"\nmsgstr "Rat"\n\n'
    obsolete = '#, fuzzy\n#~| msgid "Bak"\n#~ msgid "Back"\n#~ msgstr "Zurück"\n'
    empty = '\nmsgid "Empty"\nmsgstr ""\n'
    template = header("Language: ") + "".join(
        f'{start}msgid "{text}"\nmsgstr ""\n\n'
        for start, text in [("", x) for x in ("Open", "Guess", "Back", "Empty")]
        + [('#: menu.c:3\nmsgctxt "menu"\n', "Open")]
    )
    after = update(tmp_path, template, (GERMAN + own + obsolete + empty).replace("\n", end))
    assert without_notes(after) == (
        GERMAN
        + own
        + '#, fuzzy\n#| msgid "Bak"\nmsgid "Back"\nmsgstr "Zurück"\n'
        + '\n#, fuzzy\nmsgid "Empty"\nmsgstr "EMPTY"\n'
        + '\n#: menu.c:3\n#, fuzzy\nmsgctxt "menu"\nmsgid "Open"\nmsgstr "OPEN"\n'
    ).replace("\n", end)
    assert update(tmp_path, template, after) == after
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pot", "de.po"]
    msgfmt(after)


def test_the_inputs_translation_fills_a_gap_in_the_output(tmp_path):
    entry = 'msgid "Open"\nmsgstr "{}"\n'
    after = update(tmp_path, GERMAN + entry.format("Öffnen"), f"{GERMAN}# ask\n{entry.format('')}")
    assert after == f"{GERMAN}# ask\n{entry.format('Öffnen')}"


@pytest.mark.parametrize(
    ("catalog", "message"),
    [
        (GERMAN.replace(": de", ": fr") + 'msgid "a"\nmsgstr "b"\n', "a catalog for fr"),
        (GERMAN + 'msgid "%d file"\nmsgstr "%d Datei"\n', "line 7: .*msgmerge"),
        ("Notes of my own\n", "not valid PO"),
    ],
)
def test_an_output_that_cannot_be_updated_is_left_alone(tmp_path, catalog, message):
    with pytest.raises(DoppioError, match=message):
        update(tmp_path, PLURAL.format("%d file"), catalog)
    assert (tmp_path / "de.po").read_text() == catalog


TEXTS = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.just("\n"), min_size=1)


@given(
    st.dictionaries(TEXTS, TEXTS, max_size=4),
    st.sampled_from(["", "Language: de\n", "Content-Type: text/plain; charset=CHARSET\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_catalog_with_nothing_missing_comes_back_byte_for_byte(
    tmp_path_factory, messages, fields, encoding, end
):
    entries = [polib.POEntry(msgid=k, msgstr=v) for k, v in [("", fields), *messages.items()]]
    content = "\n".join(map(str, entries)).replace("\n", end).encode(encoding)
    path = tmp_path_factory.getbasetemp() / "whole.po"
    path.write_bytes(content)
    assert fill(path).document.content == content


def test_characters_with_two_spellings_keep_theirs(tmp_path):
    start = header("Language: de", "Content-Type: text/plain; charset=CP932").encode()
    note = b"# \x87\x90 \x81\xe0 \xfa\x5c \xed\x40\n"
    (tmp_path / "a.po").write_bytes(start + note + b'msgid "a"\nmsgstr ""\n' + note)
    assert fill(tmp_path / "a.po").document.content == (
        start
        + note
        + b"# Doppio: machine translation, confidence 1.00\n"
        + b'#, fuzzy\nmsgid "a"\nmsgstr "A"\n'
        + note
    )


@pytest.mark.parametrize("name", ["no_plural_header.pot", "english_template.po", "flags.pot"])
def test_the_reported_templates(shared, msgfmt, name):
    text = fill(shared / "faults/bilingual" / name, tgt="ru").document.text
    catalog = polib.pofile(text)
    assert catalog.metadata["Language"] == "ru"
    assert catalog.metadata["Plural-Forms"].startswith("nplurals=3;")
    assert [bool(e.msgstr or e.msgstr_plural) for e in catalog] == [
        "read-only" not in e.flags for e in catalog
    ]
    msgfmt(text)


def test_the_reported_catalog_survives_as_the_output(shared, tmp_path):
    template, catalog = (
        (shared / "faults/outputs" / x).read_text() for x in ("messages.pot", "de.po")
    )
    assert update(tmp_path, template, catalog) == catalog
    assert pairs_in(tmp_path / "de.po") == [("Open the file", "Datei aufmachen")]


OPEN = 'msgid "Open"\nmsgstr ""\n'


def test_a_header_need_not_come_first(tmp_path, msgfmt):
    start = 'msgid "Save"\nmsgstr "Sichern"\n\n'
    text = fill(tmp_path / "a.po", start + GERMAN + OPEN).document.text
    assert without_notes(text) == f'{start}{GERMAN}#, fuzzy\nmsgid "Open"\nmsgstr "OPEN"\n'
    msgfmt(text)
    with pytest.raises(DoppioError, match="found: de"):
        pairs_in(tmp_path / "a.po", "en", "fr")


@pytest.mark.parametrize("second", ["", "%d b"])
def test_an_entry_gains_the_plural_forms_that_it_lacks(tmp_path, msgfmt, second):
    start = header("Language: cs", "Plural-Forms: nplurals=3; plural=n==1 ? 0 : n<5 ? 1 : 2;")
    entry = f'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "%d a"\nmsgstr[1] "{second}"'
    text = fill(tmp_path / "a.po", start + entry, "cs").document.text
    assert polib.pofile(text)[0].msgstr_plural == {
        0: "%d a",
        1: second or "%d FILES",
        2: "%d FILES",
    }
    msgfmt(text)


FRENCH = """msgid "The disk is full."
msgstr "Le fichier n'a pas pu être enregistré, car le disque est plein."

msgid "Delete this folder?"
msgstr "Voulez-vous vraiment supprimer ce dossier et tous les fichiers qu'il contient ?"

msgid "Try again"
msgstr "Veuillez réessayer dans quelques minutes."

"""


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("a.po", header("X-Poedit-Language: French"), "a catalog for fr"),
        ("my-app-fr_FR.po", "", "a catalog for fr_FR"),
        ("a.po", header("Language: de", "X-Source-Language: fr"), "message ids in fr"),
        ("a.po", FRENCH, "translations read as fr"),
    ],
)
def test_a_catalog_for_other_languages_is_not_filled(tmp_path, name, start, message):
    with pytest.raises(DoppioError, match=message):
        fill(tmp_path / name, start + OPEN)


@pytest.mark.parametrize(
    ("name", "start", "tgt"),
    [
        ("templates/LC_MESSAGES/a.pot", "", "de"),
        ("app.ui.po", "", "de"),
        ("how-to.po", "", "de"),
        ("a.pot", header("Language: LANGUAGE"), "de"),
        ("a.po", FRENCH, "fr"),
    ],
)
def test_what_names_no_language_does_not_stop_a_catalog(tmp_path, name, start, tgt):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    text = fill(tmp_path / name, start + OPEN, tgt).document.text
    assert polib.pofile(text).metadata["Language"] == tgt


@pytest.mark.parametrize(("tgt", "written"), [("pt-br", "pt_BR"), ("deu", "de"), ("nb", "nb")])
def test_the_language_is_spelt_as_gettext_spells_it(tmp_path, tgt, written):
    assert f'"Language: {written}\\n"' in fill(tmp_path / "a.pot", OPEN, tgt).document.text


def test_a_wrapped_content_type_still_declares_the_encoding(tmp_path):
    text = header("Language: de", 'Content-Type: text/plain; "\n"charset=ISO-8859-1') + OPEN
    result = fill(tmp_path / "a.po", text, translate=lambda _: ["Öffnen"])
    assert result.document.content.endswith(b'"\xd6ffnen"\n')


def test_a_gap_in_the_output_is_filled_by_the_templates_flags(tmp_path):
    entries = '{}msgid "Use ~a"\nmsgstr ""\n\n{}msgid "Brand"\nmsgstr ""\n'
    template = entries.format("#, lisp-format\n", "#, read-only\n")
    after = update(tmp_path, template, GERMAN + entries.format("#, no-wrap\n", ""))
    assert [(entry.msgstr, entry.flags) for entry in polib.pofile(after)] == [
        ("USE ~a", ["fuzzy", "lisp-format", "no-wrap"]),
        ("", ["read-only"]),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("de.mo", "is MO by its name"),
        ("de.xlsx", "is XLSX by its name"),
        ("fr.po", "a catalog for fr by its name"),
        ("fr/LC_MESSAGES/app.po", "a catalog for fr by its name"),
        ("en.po", "a catalog for en by its name"),
    ],
)
def test_an_output_is_what_its_name_says(tmp_path, name, message):
    english = header("Language: en") + 'msgid "Open"\nmsgstr "Open"\n'
    (tmp_path / "en.po").write_text(english)
    (tmp_path / "a.pot").write_text(OPEN)
    with pytest.raises(DoppioError, match=message):
        translate_into(tmp_path / name, tmp_path / "a.pot", ReadContext(EN_DE), "", by_lines(shout))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pot", "en.po"]
    assert (tmp_path / "en.po").read_text() == english


def test_the_translators_credits_are_not_trained_on(tmp_path):
    path = tmp_path / "de.po"
    path.write_text(
        header("Language: de")
        + '\nmsgid "translator-credits"\nmsgstr "Team <team@example.org>"\n'
        + '\nmsgctxt "NAME OF TRANSLATORS"\nmsgid "Your names"\nmsgstr "Team"\n'
        + '\nmsgctxt "EMAIL OF TRANSLATORS"\nmsgid "Your emails"\nmsgstr "team@example.org"\n'
        + '\nmsgid "Your emails"\nmsgstr "Ihre E-Mails"\n'
    )
    assert pairs_in(path) == [("Your emails", "Ihre E-Mails")]
