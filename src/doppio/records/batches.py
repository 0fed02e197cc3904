"""Batches of similar lengths, in an order that depends only on the seed and the epoch."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doppio.progress import Progress
from doppio.records.examples import Ids, Sequences, read_shards
from doppio.records.manifest import Manifest, Shard

# Shards are read and shuffled about this many examples at a time, whatever the corpus's size.
_WINDOW_EXAMPLES = 200_000
# A batch holds at most this many times batch_tokens on either side, padding included.
_MAX_PADDED = 2
_Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Position:
    """Names a batch, so that training can resume there without reading those before it."""

    epoch: int = 0
    window: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Batch:
    inputs: Ids  # [rows, source length]
    targets: Ids  # [rows, target length]
    examples: int  # rows after these are padding
    tokens: int  # real target tokens


class Shape(NamedTuple):
    rows: int
    source_length: int
    target_length: int

    @property
    def length(self) -> int:
        return max(self.source_length, self.target_length)


def bucket_lengths(lengths: _Indexes) -> _Indexes:
    """Round each length up to one of 8, 16, 24, 32, 48, 64, 96, 128, 192, ..."""
    unit = 2 ** np.maximum(3, np.ceil(np.log2(lengths)).astype(np.int64) - 2)
    rounded: _Indexes = -(-lengths // unit) * unit
    return rounded


class Batcher:
    """With `fixed_shapes` each bucket has one shape, as XLA needs; without, padding is least."""

    def __init__(
        self, folder: Path, manifest: Manifest, split: str, batch_tokens: int, fixed_shapes: bool
    ) -> None:
        self._folder, self._problem, self._shards = folder, manifest.problem, manifest.shards[split]
        self._batch_tokens, self._fixed_shapes = batch_tokens, fixed_shapes
        self._loaded: tuple[list[Shard], dict[str, Sequences]] | None = None
        self._target_share: dict[int, float] | None = None

    def one_pass(self) -> Iterator[Batch]:
        return (batch for batch, _ in self._epoch(0, Position()))

    def forever(self, seed: int, start: Position) -> Iterator[tuple[Batch, Position]]:
        """Yield each batch with the position after it."""
        for epoch in itertools.count(start.epoch):
            yield from self._epoch(seed, start if epoch == start.epoch else Position(epoch))

    def hardest_shapes(self, seed: int) -> list[Shape]:
        """Of the whole first epoch: the most tokens, the most attention, the longest pair.

        This reads every shard, so a damaged one is found before training starts.
        """
        windows = self._windows(np.random.RandomState([seed, 0]))
        shapes: set[Shape] = set()
        progress = Progress()
        for done, window in enumerate(reversed(range(len(windows)))):  # the first stays loaded
            progress.update(done / len(windows), "looking for the largest batch")
            features = self._read(windows[window])
            plan = self._plan(features, np.random.RandomState([seed, 0, window + 1]))
            shapes.update(self._shape(features, chosen) for chosen in plan)
        hardest = (
            max(shapes, key=lambda s: (s.rows * (s.source_length + s.target_length), s)),
            max(shapes, key=lambda s: (s.rows * s.length**2, s)),
            max(shapes, key=lambda s: (s.length, s)),
        )
        return list(dict.fromkeys(hardest))

    def stand_in(self, shape: Shape) -> Batch:
        """A batch that needs as much memory as any real one of this shape."""
        inputs, targets = self._problem.inputs, self._problem.targets
        real = min(shape.target_length, -(-self._batch_tokens // shape.rows))
        ids = np.full((shape.rows, shape.target_length), targets.pad_id, np.int32)
        ids[:, :real] = targets.eos_id
        sources = np.full((shape.rows, shape.source_length), inputs.eos_id, np.int32)
        return Batch(sources, ids, shape.rows, shape.rows * real)

    @property
    def window_examples(self) -> int:
        """The most that are in memory at a time."""
        windows = self._windows(np.random.RandomState(0))
        return max(map(len, windows)) * max(shard.examples for shard in self._shards)

    def _epoch(self, seed: int, start: Position) -> Iterator[tuple[Batch, Position]]:
        epoch = start.epoch
        windows = self._windows(np.random.RandomState([seed, epoch]))
        for window in range(start.window, len(windows)):
            features = self._read(windows[window])
            plan = self._plan(features, np.random.RandomState([seed, epoch, window + 1]))
            for index in range(start.batch if window == start.window else 0, len(plan)):
                if index + 1 < len(plan):
                    after = Position(epoch, window, index + 1)
                elif window + 1 < len(windows):
                    after = Position(epoch, window + 1)
                else:
                    after = Position(epoch + 1)
                yield self._batch(features, plan[index]), after

    def _windows(self, random: np.random.RandomState) -> list[list[Shard]]:
        total = sum(shard.examples for shard in self._shards)
        count = min(len(self._shards), -(-total // _WINDOW_EXAMPLES))
        groups = np.array_split(random.permutation(len(self._shards)), count)
        return [[self._shards[index] for index in sorted(group)] for group in groups]

    def _read(self, shards: Sequence[Shard]) -> dict[str, Sequences]:
        if self._loaded is None or self._loaded[0] != shards:
            self._loaded = list(shards), read_shards(self._folder, shards)
        return self._loaded[1]

    def _plan(
        self, features: dict[str, Sequences], random: np.random.RandomState
    ) -> list[_Indexes]:
        sources, targets = features["inputs"].lengths, features["targets"].lengths
        longer = np.maximum(sources, targets)
        order = random.permutation(len(longer))
        batches = []
        if self._fixed_shapes:
            buckets = bucket_lengths(longer)
            for length in np.unique(buckets):
                members = order[buckets[order] == length]
                batches += self._cut(members, targets, buckets, self._rows(int(length)))
        else:
            order = order[np.argsort(longer[order], kind="stable")]
            batches = self._cut(order, targets, longer, len(order))
        return [batches[index] for index in random.permutation(len(batches))]

    def _cut(
        self, order: _Indexes, tokens: _Indexes, widths: _Indexes, rows: int
    ) -> list[_Indexes]:
        """Cut `order`, along which `widths` never fall, into the longest runs that fit."""
        cuts = []
        start = filled = 0
        sizes = zip(tokens[order].tolist(), widths[order].tolist(), strict=True)
        for index, (size, width) in enumerate(sizes):
            taken = index - start
            if taken and (
                taken == rows
                or filled + size > self._batch_tokens
                or (taken + 1) * width > _MAX_PADDED * self._batch_tokens
            ):
                cuts.append(index)
                start, filled = index, 0
            filled += size
        return np.split(order, cuts)

    def _rows(self, length: int) -> int:
        """Rows that hold batch_tokens, going by the first shard so that a resume agrees."""
        if self._target_share is None:
            sample = read_shards(self._folder, self._shards[:1])
            targets = sample["targets"].lengths
            buckets = bucket_lengths(np.maximum(sample["inputs"].lengths, targets))
            self._target_share = {
                int(each): float(targets[buckets == each].mean() / each)
                for each in np.unique(buckets)
            }
        share = max(self._target_share.get(length, 1.0), 1 / _MAX_PADDED)
        return max(1, int(self._batch_tokens / (share * length)))

    def _shape(self, features: dict[str, Sequences], chosen: _Indexes) -> Shape:
        widths = [int(features[name].lengths[chosen].max()) for name in ("inputs", "targets")]
        if not self._fixed_shapes:
            return Shape(len(chosen), *widths)
        length = int(bucket_lengths(np.array(widths)).max())
        return Shape(self._rows(length), length, length)

    def _batch(self, features: dict[str, Sequences], chosen: _Indexes) -> Batch:
        sources, targets = features["inputs"], features["targets"]
        rows, *widths = self._shape(features, chosen)
        return Batch(
            sources.padded(chosen, (rows, widths[0]), self._problem.inputs.pad_id),
            targets.padded(chosen, (rows, widths[1]), self._problem.targets.pad_id),
            len(chosen),
            int(targets.lengths[chosen].sum()),
        )
