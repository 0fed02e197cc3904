"""The commands that the scripts in steps/ hand to a launcher."""

from __future__ import annotations

import argparse
import logging
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from doppio.cli.command import (
    ACCEPT,
    READING,
    SRC,
    TGT,
    Command,
    argument,
    command,
    positive,
    reading_of,
)
from doppio.corpus.accepted import accepted_by, parse_accepted
from doppio.corpus.subcorpora import ADDED, folders_of, listed_subcorpora, subcorpora_of
from doppio.experiment.layout import SPLITS, DataFolder, ExperimentFolder, SplitFolder
from doppio.io.parts import Part
from doppio.languages.pairs import Languages, language_pairs

if TYPE_CHECKING:
    from doppio.config.settings import Settings

log = logging.getLogger(__name__)

COMMANDS: list[Command] = []


def _part(text: str) -> Part:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"expected a task and a count such as 2/4, not {text!r}")
    return Part(int(found[1]), int(found[2]))


def settings_of(args: Namespace) -> Settings:
    """Load the settings that --config names."""
    from doppio.config.settings import load_settings

    return load_settings(args.config)


def first_pair(args: Namespace) -> Languages:
    """Return the first language pair of --src and --tgt."""
    return language_pairs(args.src, args.tgt)[0]


def _announced(data: DataFolder) -> Iterator[DataFolder]:
    """Yield each subcorpus's folder, and log a heading for it if there are several."""
    listed = listed_subcorpora(data)
    for each in listed:
        log.info("%s:", each)
        yield each.folder(data)
    yield from () if listed else [data]


CONFIG = argument("--config", "settings, as YAML", type=Path, required=True)
DATA = argument("data", "the data folder", type=lambda text: DataFolder(Path(text)))
EXPERIMENT = argument(
    "dir", "the experiment folder", type=lambda text: ExperimentFolder(Path(text))
)
PART = argument("--part", "this task of an array job", type=_part, default=Part(), metavar="I/N")
MERGE = argument("--merge", "instead, join the output of N tasks", type=positive, metavar="N")
_SOME = "--config conf/tiny.yaml"


@command(
    COMMANDS,
    "download",
    "--tgt fr local/corpus.yaml downloads",
    SRC,
    TGT,
    argument("--sources", "a table of addresses and checksums to use instead", default=""),
    argument("listing", "the recipe's list of files", type=Path, nargs="+"),
    argument("downloads", "where they go; those already there are only checked", type=Path),
)
def _download(args: Namespace) -> None:
    """Fetch a recipe's files and check them."""
    from doppio.fetch.download import fetch
    from doppio.fetch.listing import CorpusListing
    from doppio.fetch.source_table import with_sources

    pairs = language_pairs(args.src, args.tgt)
    files = [f for path in args.listing for f in CorpusListing.load(path).downloads_for(*pairs)]
    for file in with_sources(files, Path(args.sources)) if args.sources else files:
        fetch(file, args.downloads)


@command(
    COMMANDS,
    "prepare",
    f"{_SOME} --train corpus/news --test corpus/test data/news",
    SRC,
    TGT,
    CONFIG,
    argument("--train", "the training data", required=True, metavar="SOURCE"),
    *(argument(f"--{name}", "default: held out", metavar="SOURCE") for name in ("dev", "test")),
    *(argument(f"--{name}", "as in run.sh", metavar="SOURCE") for name in ADDED),
    *READING,
    DATA,
)
def _prepare(args: Namespace) -> None:
    """Import the train, dev and test sets."""
    from doppio.corpus.sources import split_sources
    from doppio.prepare.joint_import import import_subcorpora

    pairs = language_pairs(args.src, args.tgt)
    flags = reading_of(args, pairs[0])
    given = [name for name in (*SPLITS, *ADDED) if name == "train" or getattr(args, name)]
    entries = {name: [*map(str, split_sources(getattr(args, name)))] for name in given}
    import_subcorpora(entries, pairs, args.data, flags, settings_of(args))


@command(
    COMMANDS,
    "prepare-test",
    "--test corpus/new.tmx data/news exp/news/decode_new/set",
    SRC,
    TGT,
    argument("--test", "the test set", required=True, metavar="SOURCE"),
    *READING,
    DATA,
    argument("out_dir", "gets text.SRC and text.TGT", type=lambda text: SplitFolder(Path(text))),
)
def _prepare_test(args: Namespace) -> None:
    """Import a test set for a trained model, and check it against the training data."""
    from doppio.corpus.sources import split_sources
    from doppio.prepare.late_test_set import import_own_test

    import_own_test(split_sources(args.test), args.data, args.out_dir, reading_of(args))


@command(
    COMMANDS,
    "tokenize",
    f"{_SOME} --part 1/2 data/news",
    SRC,
    TGT,
    CONFIG,
    ACCEPT,
    PART,
    MERGE,
    DATA,
)
def _tokenize(args: Namespace) -> None:
    """Clean the training set, and tokenise it and the dev set."""
    if args.merge:
        from doppio.prepare.merging import merge_tokens

        for data in _announced(args.data):
            merge_tokens(data, args.merge, settings_of(args).cleaning)
    else:
        from doppio.prepare.tokenizing import tokenize_part

        settings = settings_of(args)
        accepted = parse_accepted(args.accept) | accepted_by(settings.cleaning)
        for each in subcorpora_of(args.data, first_pair(args)):
            tokenize_part(each.folder(args.data), each.languages, settings, args.part, accepted)


@command(
    COMMANDS,
    "learn-bpe",
    f"{_SOME} data/news",
    SRC,
    TGT,
    CONFIG,
    argument("--init", "a model, whose vocabulary is extended instead", default=""),
    DATA,
)
def _learn_bpe(args: Namespace) -> None:
    """Learn the vocabulary: joint BPE, words or characters."""
    from doppio.prepare.vocabularies import learn_lang

    init = Path(args.init) if args.init else None
    learn_lang(args.data, first_pair(args), settings_of(args), init)


@command(
    COMMANDS,
    "apply-bpe",
    f"{_SOME} --part 1/2 data/news",
    argument("--config", "settings (default: the vocabulary's max_length)", type=Path),
    PART,
    MERGE,
    DATA,
)
def _apply_bpe(args: Namespace) -> None:
    """Cut the train and dev tokens into pieces."""
    from doppio.config.schema import CleanSettings
    from doppio.text.lang import Lang

    if args.config:
        cleaning = settings_of(args).cleaning
    else:
        cleaning = CleanSettings(max_length=Lang.load(args.data.lang).max_length)
    if args.merge:
        from doppio.prepare.merging import merge_pieces

        for data in folders_of(args.data):
            merge_pieces(data, args.merge, cleaning)
    else:
        from doppio.prepare.segmenting import segment_part

        for data in folders_of(args.data):
            segment_part(data, args.part, cleaning.max_length)


@command(COMMANDS, "shard", f"{_SOME} --part 1/2 data/news", CONFIG, PART, MERGE, DATA)
def _shard(args: Namespace) -> None:
    """Shuffle the records and write them as TFRecord shards."""
    from doppio.pipelines import pipeline_of

    settings = settings_of(args)
    if args.merge:
        pipeline_of(settings).write_manifest(args.data, settings)
    else:
        pipeline_of(settings).write_shards(args.data, settings, args.part)


@command(
    COMMANDS,
    "train",
    f"{_SOME} data/news exp/news",
    CONFIG,
    argument("--num-gpus", "for this worker (default: one, if there is one)", type=int, default=0),
    argument("--worker", "this task of an array job", type=_part, default=Part(), metavar="I/N"),
    DATA,
    EXPERIMENT,
)
def _train(args: Namespace) -> None:
    """Train a model, or go on from its last checkpoint."""
    from doppio.gpu.compile_cache import keep_compiled_steps
    from doppio.pipelines import pipeline_of

    settings = settings_of(args)
    keep_compiled_steps(args.dir)  # before TensorFlow is imported
    pipeline = pipeline_of(settings)
    pipeline.prepare_runtime(settings)
    from doppio.train.device import Placement

    pipeline.train(args.data, args.dir, settings, Placement(args.num_gpus, args.worker))


@command(COMMANDS, "export-model", f"{_SOME} data/news exp/news", CONFIG, DATA, EXPERIMENT)
def _export_model(args: Namespace) -> None:
    """Average the last checkpoints into the model folder DIR/final."""
    from doppio.pipelines import pipeline_of

    settings = settings_of(args)
    pipeline_of(settings).export(args.data, args.dir, settings)


@command(
    COMMANDS,
    "report",
    f"{_SOME} data/news exp/news",
    SRC,
    TGT,
    CONFIG,
    argument("--score", "write scores.json first (default: false)", choices=["true", "false"]),
    DATA,
    EXPERIMENT,
)
def _report(args: Namespace) -> None:
    """Write RESULTS and report.html for a scored experiment."""
    from doppio.io.files import write_text
    from doppio.report.page import render_page
    from doppio.report.translation_results import TranslationResults

    gather = TranslationResults.score if args.score == "true" else TranslationResults.gather
    results = gather(args.data, args.dir, first_pair(args), settings_of(args))
    write_text(args.dir.results, results.as_text())
    write_text(args.dir.report, render_page(results))
