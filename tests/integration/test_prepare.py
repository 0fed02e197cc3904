import json
import shutil
from itertools import islice

import numpy as np
import pytest
from support import EN_DE, lines_of, prepare_data, small_settings, write_corpus, write_pairs

from doppio.errors import DoppioError
from doppio.experiment.layout import SPLITS
from doppio.io.parts import Part
from doppio.prepare.tokenizing import tokenize_part
from doppio.records.batches import Batcher, bucket_lengths
from doppio.records.manifest import Manifest
from doppio.records.stream import Position
from doppio.runtime.backend import tf
from doppio.text.lang import Lang
from doppio.text.tokens import to_text


def numbered(count):
    return [
        (f"line {n}" + " word" * (n % 17), f"Zeile {n}" + " Wort" * (n % 13)) for n in range(count)
    ]


def dropped(data):
    listings = sorted(data.split("train").path.glob("dropped.*.jsonl"))
    entries = [json.loads(line) for path in listings for line in lines_of(path)]
    return {entry["origin"].rpartition("/")[2]: entry["reason"] for entry in entries}


def test_held_out_sentences_leave_no_trace_in_training(tmp_path):
    pairs = numbered(300)
    pairs += [(f" {source}  ", f"{target} anders") for source, target in pairs]
    data = prepare_data(
        write_pairs(tmp_path / "a", pairs), tmp_path / "d", small_settings(held_out=20)
    )
    train, dev, test = ([s.strip() for s in lines_of(data.split(n).text("en"))] for n in SPLITS)
    assert (len(train), len(set(dev)), len(set(test))) == (520, 20, 20)
    assert len({*train, *dev, *test}) == len(set(train)) + 40
    assert list(dropped(data).values()) == ["also in dev or test"] * 40


def test_each_dropped_pair_is_listed_with_its_line_and_dev_and_test_lose_nothing(tmp_path):
    long, good = " ".join("a" * 31), numbered(12)[2:]
    odd = [("", "x"), ("x", " "), (long, long), ("a", "b" * 200), ("qwertzuiop" * 4, "mnbvcxy" * 5)]
    source = write_pairs(tmp_path / "a", [*odd, *good, good[0], ("in test", "anders")])
    given = write_pairs(tmp_path / "b", [*odd[::-1], ("in test", "im Test")])
    for language in ("en", "de"):
        path = given.with_suffix(f".{language}")
        path.write_text(
            path.read_text().replace("a\n", "c\n").replace("x\n", "y\n").replace("p\n", "\n")
        )
    settings = small_settings(max_length=30, bpe_merges=8)
    data = prepare_data(source, tmp_path / "d", settings, nj=2, dev=given, test=given)

    assert dropped(data) == {
        "a.en:1": "empty",
        "a.en:2": "empty",
        "a.en:3": "too long",
        "a.en:4": "length ratio",
        "a.en:5": "too long after BPE",
        "a.en:16": "duplicate",
        "a.en:17": "also in dev or test",
    }
    manifest = Manifest.load(data.manifest)
    assert (manifest.examples("train"), manifest.examples("dev")) == (10, 6)
    assert lines_of(data.split("test").text("de")) == lines_of(given.with_suffix(".de"))


def test_a_placeholder_that_is_translated_as_a_word_trains_no_slot(tmp_path):
    pairs = [*numbered(20), ("Tom &amp; %s", "Tom und %s")]
    data = prepare_data(write_pairs(tmp_path / "a", pairs), tmp_path / "d", small_settings())
    assert [p for p in Lang.load(data.lang).source.pieces if "var" in p] == ["⟦var2⟧"]


def test_a_tiny_corpus_stands_in_for_its_dev_and_test_sets(tmp_path, caplog):
    data = prepare_data(write_pairs(tmp_path / "a", numbered(22)), tmp_path / "d", small_settings())
    assert [len(lines_of(data.split(name).text("en"))) for name in SPLITS] == [22, 22, 22]
    assert "too small to hold out" in caplog.text


def test_dropping_most_of_the_data_stops_the_run(tmp_path):
    with pytest.raises(DoppioError, match=r"training pairs would be kept.*too long.*max_length"):
        prepare_data(
            write_pairs(tmp_path / "a", numbered(200)), tmp_path / "d", small_settings(max_length=8)
        )


def test_the_report_counts_each_reason_with_examples_and_one_file_lists_all(tmp_path, caplog):
    caplog.set_level("INFO", "doppio")
    odd = [("", "leer"), ("Moscow", "Москва \x1b[31m"), ("a", "b" * 200), *numbered(2)]
    source = write_pairs(tmp_path / "a", [*odd, *numbered(200)])
    data = prepare_data(source, tmp_path / "d", small_settings(held_out=10))
    report = json.loads(data.cleaning.read_text())
    counts = {drop["reason"]: drop["count"] for drop in report["drops"]}
    assert counts == {"duplicate": 2, "empty": 1, "wrong script": 1, "length ratio": 1}
    assert (report["read"], report["kept"], report["held_out"]) == (205, 180, 20)
    listed = [json.loads(line)["origin"] for line in lines_of(data.dropped)]
    assert sorted(listed) == [f"{source}.en:{n}" for n in (1, 2, 3, 6, 7)]
    for text in (caplog.text, (data.path / "cleaning.txt").read_text()):
        assert "read 205 pairs: kept 180, held out 20, dropped 5" in text
        assert 'a.en:2: "Moscow" | "Москва \\x1b[31m"' in text


def test_a_warning_about_edited_text_keeps_the_imports_counts(data, tmp_path):
    before = json.loads(data.cleaning.read_text())
    edited = type(data)(shutil.copytree(data.path, tmp_path / "data"))
    write_pairs(edited.split("dev").path / "text", [("the dog , yes .", "der Hund , ja .")] * 5)
    for _ in range(2):
        tokenize_part(edited, EN_DE, small_settings(), Part())
    after = json.loads(edited.cleaning.read_text())
    assert after["held_out"] == before["held_out"] > 0
    assert sum("already tokenised" in warning for warning in after["warnings"]) == 1


def test_every_filter_can_be_turned_off(tmp_path):
    long = "word " * 300
    odd = [("", "leer"), ("Moscow", "Москва"), ("a", "b" * 200), (long, long), *numbered(2)]
    off = dict.fromkeys(
        ("drop_empty", "drop_duplicates", "drop_overlap", "drop_wrong_script"), False
    )
    settings = small_settings(**off, max_length=0, max_length_ratio=0.0)
    source, given = (
        write_pairs(tmp_path / "a", odd + numbered(30)),
        write_pairs(tmp_path / "b", numbered(3)),
    )
    data = prepare_data(source, tmp_path / "d", settings, dev=given, test=given)
    assert (dropped(data), Manifest.load(data.manifest).examples("train")) == ({}, 36)


def test_the_stop_counts_all_stages_together_and_can_be_lifted(tmp_path):
    pairs = [(f"a {n}", "") for n in range(8)] + [(f"b {n}", "天气很好") for n in range(8)]
    source = write_pairs(tmp_path / "a", pairs + numbered(10))
    with pytest.raises(DoppioError, match=r"only 10 of 26 .*8 wrong script.*max_dropped=1"):
        prepare_data(source, tmp_path / "d", small_settings())
    data = prepare_data(source, tmp_path / "d", small_settings(max_dropped=1.0))
    assert Manifest.load(data.manifest).examples("train") == 10


def test_a_word_vocabulary_reports_its_unknown_rate(tmp_path, caplog):
    caplog.set_level("INFO", "doppio")
    source = write_pairs(tmp_path / "a", [("a a a b", "x y"), ("a a a c", "x y")])
    data = prepare_data(
        source, tmp_path / "d", small_settings(vocabulary="word", vocabulary_size=6)
    )
    assert lines_of(data.lang / "vocab.en.txt") == ["_PAD", "_GO", "_EOS", "_UNK", "a", "b"]
    assert "train set: 12.50% of en and 0.00% of de" in caplog.text


@pytest.mark.parametrize("character", "\r\u2028\x85\f\x1c")
def test_a_line_break_inside_a_line_is_one_pair_at_every_stage(tmp_path, character):
    pairs = [(f"one{character}two {n}", f"eins zwei {n}") for n in range(9)]
    data = prepare_data(write_pairs(tmp_path / "a", pairs), tmp_path / "d", small_settings(), nj=2)
    assert Manifest.load(data.manifest).examples("train") == 9
    assert len(data.split("train").pieces.read_text().splitlines()) == 9


def test_nothing_depends_on_the_number_of_jobs(tmp_path):
    source, settings = write_corpus(tmp_path / "a", 150), small_settings(shards=3)

    def contents(nj):
        folder = prepare_data(source, tmp_path / str(nj), settings, nj).path
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    assert contents(1) == contents(4)


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    source = write_pairs(folder / "a", numbered(1000))
    return prepare_data(source, folder / "d", small_settings(shards=4, held_out=10))


def test_shards_are_shuffled_tf_examples_of_every_pair(sharded):
    vocabulary = Lang.load(sharded.lang).source
    paths = sorted(map(str, sharded.records.glob("train-*")))
    pairs = []
    for record in tf.data.TFRecordDataset(paths).as_numpy_iterator():
        features = tf.train.Example.FromString(record).features.feature
        sides = [list(features[name].int64_list.value) for name in ("inputs", "targets")]
        assert [side[-1] for side in sides] == [vocabulary.eos_id] * 2
        pairs.append(tuple(to_text(vocabulary.decode(side)) for side in sides))
    train = sharded.split("train")
    assert sorted(pairs) == sorted(
        zip(*(lines_of(train.text(x)) for x in ("en", "de")), strict=True)
    )
    numbers = [int(source.split()[1]) for source, _ in pairs]
    assert abs(np.corrcoef(numbers, range(len(numbers)))[0, 1]) < 0.1


def batcher(data, fixed_shapes=False):
    return Batcher(data.records, Manifest.load(data.manifest), "train", 256, fixed_shapes)


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_an_epoch_has_each_pair_once_in_batches_full_of_real_tokens(sharded, fixed_shapes):
    epoch = list(batcher(sharded, fixed_shapes).one_pass())
    sources = [tuple(row[row > 0]) for batch in epoch for row in batch.inputs if row.any()]
    assert len(set(sources)) == len(sources) == sum(batch.examples for batch in epoch) == 980
    assert all(batch.tokens == (batch.targets > 0).sum() <= 256 for batch in epoch)
    assert np.median([batch.tokens for batch in epoch]) > 230
    if fixed_shapes:
        assert len({(batch.inputs.shape, batch.targets.shape) for batch in epoch}) <= 3


def test_buckets_are_few():
    found = np.unique(bucket_lengths(np.arange(1, 202))).tolist()
    assert found == [8, 16, 24, 32, 48, 64, 96, 128, 192, 256]


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_a_position_names_the_same_batch_from_a_cold_start(sharded, fixed_shapes, monkeypatch):
    monkeypatch.setattr("doppio.records.stream._WINDOW_EXAMPLES", 500)
    stream = list(islice(batcher(sharded, fixed_shapes).forever(7, Position()), 110))
    assert {(after.epoch, after.window) for _, after in stream} >= {(0, 1), (1, 0), (1, 1)}
    for index in range(0, 100, 9):
        resumed = batcher(sharded, fixed_shapes).forever(7, stream[index][1])
        for (found, _), (expected, _) in zip(resumed, stream[index + 1 : index + 10], strict=False):
            assert np.array_equal(found.inputs, expected.inputs)
    firsts = [
        next(batcher(sharded).forever(s, Position(e)))[0] for s, e in ((7, 0), (7, 1), (8, 0))
    ]
    assert len({batch.inputs.tobytes() for batch in firsts}) == 3


def test_a_damaged_shard_is_named(sharded, tmp_path):
    data = type(sharded)(shutil.copytree(sharded.path, tmp_path / "d"))
    (data.records / "train-00002-of-00004.tfrecord").write_bytes(b"")
    with pytest.raises(DoppioError, match=r"train-00002-of-00004\.tfrecord is missing or damaged"):
        next(batcher(data).one_pass())
