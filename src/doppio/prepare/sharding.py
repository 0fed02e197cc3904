"""Stage 4: one global shuffle, cut into shards that do not depend on the number of jobs."""

from __future__ import annotations

import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from doppio.files import sha256
from doppio.layout import MODEL_SPLITS, DataFolder
from doppio.parts import Part
from doppio.prepare.token_files import TokenPair, count_pairs, raw_lines
from doppio.progress import Progress
from doppio.records.manifest import Manifest, Shard
from doppio.schema import ShardSettings
from doppio.text.lang import Lang

log = logging.getLogger(__name__)

_PAIRS_PER_SHARD = 50_000
_OPEN_FILES = 128
_SHUFFLE_SEED = 1  # not the `seed` setting, so that runs with different seeds can share shards


def write_shards(data: DataFolder, settings: ShardSettings, part: Part) -> None:
    lang = Lang.load(data.lang)
    data.records.mkdir(exist_ok=True)
    for split in MODEL_SPLITS:
        pieces = data.split(split).pieces
        shards = _plan(split, count_pairs(pieces), settings)
        mine = list(shards)[part.number - 1 :: part.count]
        progress = Progress()
        for done, (name, pairs) in enumerate(_shuffled(pieces, shards, mine, data.records)):
            progress.update(done / len(mine), f"{done} of {len(mine)} shards")
            from doppio.records.examples import write_shard  # an idle task skips TensorFlow

            write_shard(
                data.records / name,
                (
                    {"inputs": lang.source.encode(source), "targets": lang.target.encode(target)}
                    for _, source, target in pairs
                ),
            )


def write_manifest(data: DataFolder, settings: ShardSettings) -> None:
    lang = Lang.load(data.lang)
    shards = {}
    for split in MODEL_SPLITS:
        plan = _plan(split, count_pairs(data.split(split).pieces), settings)
        shards[split] = [Shard(n, len(span), sha256(data.records / n)) for n, span in plan.items()]
    manifest = Manifest(lang.problem, lang.digest, shards)
    manifest.save(data.manifest)
    current = {shard.name for listed in shards.values() for shard in listed}
    for path in data.records.glob("*-of-*.tfrecord"):
        if path.name not in current:
            path.unlink()
    log.info(
        "%s training pairs in %d shard(s)", f"{manifest.examples('train'):,}", len(shards["train"])
    )


def _plan(split: str, pairs: int, settings: ShardSettings) -> dict[str, range]:
    """Each shard's name, and its span of the shuffled order."""
    asked = settings.shards if split == "train" else 0
    count = min(pairs, asked or math.ceil(pairs / _PAIRS_PER_SHARD))
    return {
        f"{split}-{index:05d}-of-{count:05d}.tfrecord": Part(index + 1, count).span(pairs)
        for index in range(count)
    }


def _shuffled(
    pieces: Path, shards: dict[str, range], wanted: list[str], scratch: Path
) -> Iterator[tuple[str, Iterator[TokenPair]]]:
    """Deal the lines to one scratch file per shard, then order each: one shard is in memory."""
    sizes = [len(span) for span in shards.values()]
    # RandomState, whose stream numpy promises never to change.
    places = np.arange(sum(sizes), dtype=np.uint32)
    np.random.RandomState(_SHUFFLE_SEED).shuffle(places)
    owners = np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))), sizes)[places]
    numbers = {name: number for number, name in enumerate(shards)}
    for start in range(0, len(wanted), _OPEN_FILES):
        names = wanted[start : start + _OPEN_FILES]
        with ExitStack() as stack:
            piles = {
                numbers[n]: stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for n in names
            }
            for owner, line in zip(owners.data, raw_lines(pieces), strict=True):
                if owner in piles:
                    piles[owner].write(line)
            for name, (number, pile) in zip(names, piles.items(), strict=True):
                pile.seek(0)
                lines = pile.readlines()
                order = np.argsort(places[owners == number])
                yield name, map(TokenPair.from_line, [lines[index] for index in order])
