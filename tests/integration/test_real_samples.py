"""Every real sample gives the pairs that another reader finds in it."""

import gzip
import json
import re

import polib
import pytest
from lxml import etree
from support import pairs_in, read_corpus
from translate.storage import factory

from doppio.errors import DoppioError


def text_of(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode("utf-8-sig")


def by_xpath(expression):
    return lambda path: len(etree.parse(str(path)).xpath(expression))


def by_toolkit(path):
    units = [u for u in factory.getobject(str(path)).units if u.istranslatable() and u.target]
    return sum(1 + (path.suffix == ".po" and u.hasplural()) for u in units if not u.isfuzzy())


def by_polib(path):
    entries = polib.pofile(str(path)).translated_entries()
    return sum(2 if each.msgid_plural else bool(each.msgstr.strip()) for each in entries)


def by_lines(path):
    return sum(bool(line) for line in text_of(path).split("\n"))


def by_segments(path):
    return text_of(path).count("<seg ")


UNITS = by_xpath("//tu")
TARGETS = by_xpath("//*[local-name()='segment'][*[local-name()='target']]")
SAMPLES = [
    ("formats/tmx/en-ca.tmx", "en", "ca", UNITS),
    ("formats/tmx/four_languages.tmx", "fr", "sr", UNITS),
    ("formats/tmx/inline_level2.tmx", "en", "be", UNITS),
    ("formats/tmx/omegat_project_save.tmx", "en", "fr", UNITS),
    ("formats/tmx/utf16be.tmx", "en-US", "en-GB", UNITS),
    ("formats/tmx/utf16le_inline.tmx", "en", "fr", UNITS),
    ("formats/tmx/utf8bom_inline.tmx", "en", "fr", UNITS),
    ("formats/xliff12/omegat_en-xx.xlf", "en", "xx", by_toolkit),
    ("formats/xliff12/segmented_de-en.xlf", "de", "en", by_xpath("//*[local-name()='target']")),
    (
        "formats/xliff12/symfony_validators.de.xlf",
        "en",
        "de",
        by_xpath("//*[local-name()='target']"),
    ),
    ("formats/xliff20/everything-core.xlf", "en", "fr", TARGETS),
    ("formats/xliff20/omegat_ex.9.5.xlf", "en", "fr", TARGETS),
    ("formats/xliff20/sample1.xlf", "en", "de", TARGETS),
    ("formats/xliff20/toJoin.xlf", "en", "fr", TARGETS),
    ("formats/xliff20/withGlossary.xlf", "en", "fr", TARGETS),
    ("formats/po/allauth.de.po", "en", "de", by_toolkit),
    ("formats/po/allauth.fr.po", "en", "fr", by_toolkit),
    ("formats/po/allauth.ru.po", "ru", "en", by_toolkit),
    ("formats/po/mc.be.cp1251.po", "en", "be", by_polib),
    ("formats/po/pootle.af.po", "en", "af", by_toolkit),
    ("formats/tsv/omegat_glossary.tab", "en", "fr", by_lines),
    ("formats/tsv/tatoeba_en-zh.tsv", "zh", "en", by_lines),
    ("formats/jsonl/wmt16_en-ro.jsonl", "en", "ro", by_lines),
    ("zh_en/cmn.txt.gz", "zh", "en", by_lines),
    ("wmt/newstest2014/newstest2014-deen-src.en.sgm", "en", "de", by_segments),
    ("wmt/newstest2014/newstest2014-deen-ref.en.sgm.gz", "de", "en", by_segments),
    ("wmt/newstest2014/newstest2014-fren-ref.fr.sgm.gz", "en", "fr", by_segments),
    ("wmt/wmt22/generaltest2022.en-de.src.en.gz", "en", "de", by_lines),
    ("wmt/toy_ende/train.de.gz", "en", "de", by_lines),
    ("wmt/xml/wmttest2022.de-fr.all.xml.gz", "de", "fr", by_xpath("//ref//seg")),
    ("wmt/xml/newssample2021.src-ref.xml.gz", "en", "ha", by_xpath("//ref//seg")),
]


@pytest.mark.parametrize(("name", "src", "tgt", "count"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_a_sample_has_the_pairs_that_another_reader_counts(shared, name, src, tgt, count):
    pairs, reading = read_corpus(shared / "data" / name, src, tgt)
    assert len(pairs) == count(shared / "data" / name) > 0
    false_alarms = re.compile("swapped|reads as|drift|tokenised|escaped|encoding")
    assert any(map(false_alarms.search, reading.warnings)) == ("toy_ende" in name)


def test_the_text_is_the_files_own(shared):
    path = shared / "data/zh_en/cmn.txt.gz"
    rows = [line.split("\t") for line in text_of(path).split("\n") if line]
    assert pairs_in(path, "zh", "en") == [(zh.strip(" "), en) for en, zh, _ in rows]
    path = shared / "data/formats/jsonl/wmt16_en-ro.jsonl"
    records = [json.loads(line)["translation"] for line in text_of(path).splitlines()]
    assert pairs_in(path, "ro", "en") == [(each["ro"], each["en"]) for each in records]


def test_tokenised_and_escaped_text_is_called_so(shared):
    (warning,) = read_corpus(shared / "data/wmt/toy_ende")[1].warnings
    assert "already tokenised and escaped" in warning


def test_a_table_of_scores_is_no_corpus(shared):
    with pytest.raises(DoppioError, match="does not name the two languages"):
        pairs_in(shared / "data/wmt/wmt22/published_scores.tsv")
