"""Batches of similar lengths, in an order that depends only on the seed and the epoch."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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

    def _batch(self, features: dict[str, Sequences], chosen: _Indexes) -> Batch:
        sources, targets = features["inputs"], features["targets"]
        rows = len(chosen)
        widths = [int(side.lengths[chosen].max()) for side in (sources, targets)]
        if self._fixed_shapes:
            length = int(bucket_lengths(np.array(widths)).max())
            rows, widths = self._rows(length), [length, length]
        return Batch(
            sources.padded(chosen, (rows, widths[0]), self._problem.inputs.pad_id),
            targets.padded(chosen, (rows, widths[1]), self._problem.targets.pad_id),
            len(chosen),
            int(targets.lengths[chosen].sum()),
        )
