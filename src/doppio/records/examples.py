"""Writes and reads the shards themselves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doppio.backend import Tensor, tf
from doppio.errors import DoppioError
from doppio.files import atomic_path, sha256
from doppio.problem import Problem
from doppio.records.manifest import Shard

FEATURES = ("inputs", "targets")
Ids = NDArray[np.int32]


@dataclass(frozen=True)
class Sequences:
    """One feature of many examples, end to end."""

    values: Ids
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]

    @classmethod
    def from_lengths(cls, values: Ids, lengths: NDArray[np.int64]) -> Sequences:
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def joined(cls, parts: Sequence[Sequences]) -> Sequences:
        values = np.concatenate([np.zeros(0, np.int32), *(part.values for part in parts)])
        lengths = np.concatenate([np.zeros(0, np.int64), *(part.lengths for part in parts)])
        return cls.from_lengths(values, lengths)

    def followed_by(self, end_id: int) -> Sequences:
        values = np.insert(self.values, self.starts + self.lengths, end_id)
        return Sequences.from_lengths(values, self.lengths + 1)

    def __iter__(self) -> Iterator[list[int]]:
        for start, length in zip(self.starts, self.lengths, strict=True):
            yield self.values[start : start + length].tolist()

    def padded(self, chosen: NDArray[np.int64], shape: tuple[int, int], pad_id: int) -> Ids:
        table = np.full(shape, pad_id, np.int32)
        columns = np.arange(shape[1])
        real = columns < self.lengths[chosen, None]
        table[: len(chosen)][real] = self.values[(self.starts[chosen, None] + columns)[real]]
        return table


class Examples(NamedTuple):
    inputs: Sequences
    targets: Sequences

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Of each one's longer side."""
        return np.maximum(self.inputs.lengths, self.targets.lengths)


def write_shard(path: Path, examples: Iterable[Mapping[str, Sequence[int]]]) -> None:
    try:
        with atomic_path(path) as scratch, tf.io.TFRecordWriter(str(scratch.absolute())) as writer:
            for features in examples:
                example = tf.train.Example()
                for name, ids in features.items():
                    example.features.feature[name].int64_list.value.extend(ids)
                writer.write(example.SerializeToString(deterministic=True))
    except tf.errors.OpError as error:
        raise DoppioError(f"cannot write {path}: {error.message}. Mend that and rerun.") from None


@dataclass(frozen=True)
class ShardSet:
    """One split's shards, and how a model reads them."""

    folder: Path
    shards: Sequence[Shard]
    problem: Problem
    features: tuple[str | None, str] = FEATURES  # those that are its inputs and its targets
    remedy: str = "Write it again with --stage 4."
    lacks_target_end: bool = False  # a model has to learn to stop, so the end id is then added

    def read(self, shards: Iterable[Shard]) -> Examples:
        parts = [self._parse(records, s) for s in shards for records in self._records(s)]
        inputs, targets = (Sequences.joined([part[side] for part in parts]) for side in (0, 1))
        return Examples(inputs, targets)

    def read_largest(self, shard: Shard, count: int) -> Examples:
        """By their bytes. The others are checked but not parsed, which is much quicker."""
        largest = tf.constant([], tf.string)
        for records in self._records(shard):
            both = tf.concat([largest, records], 0)
            largest = tf.gather(both, np.argsort(tf.strings.length(both), kind="stable")[-count:])
        return self._parse(largest, shard)

    def checked_path(self, shard: Shard) -> Path:
        """TFRecord's own checksums miss a file that was swapped, or cut between two records."""
        path = self.folder / shard.name
        if not path.is_file() or (shard.sha256 and sha256(path) != shard.sha256):
            raise self._damaged(path)
        return path

    def _damaged(self, path: Path) -> DoppioError:
        return DoppioError(f"the shard {path} is missing or damaged. {self.remedy}")

    def _records(self, shard: Shard) -> Iterator[Tensor]:
        path = self.checked_path(shard)
        try:
            yield from tf.data.TFRecordDataset(str(path.absolute())).batch(8192)
        except tf.errors.DataLossError:
            raise self._damaged(path) from None

    def _parse(self, records: Tensor, shard: Shard) -> Examples:
        path, names = self.folder / shard.name, {name for name in self.features if name}
        spec = {name: tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64) for name in names}
        try:
            parsed = tf.io.parse_example(records, spec)
        except tf.errors.InvalidArgumentError:
            raise DoppioError(
                f"the shard {path} holds other records than tf.train.Example with lists of ids. "
                f"{self.remedy}"
            ) from None
        sides = []
        for name, feature in zip(
            self.features, (self.problem.inputs, self.problem.targets), strict=True
        ):
            values, lengths = np.zeros(0, np.int64), np.zeros(len(records), np.int64)
            if name and feature:
                values, lengths = parsed[name].values.numpy(), np.diff(parsed[name].row_splits)
                if not lengths.all():
                    raise DoppioError(f"a record in {path} has no {name!r}. {self.remedy}")
                if len(wrong := values[(values < 0) | (values >= feature.size)]):
                    raise DoppioError(
                        f"the {name} in {path} have the id {wrong[0]}, and the vocabulary has only "
                        f"{feature.size:,} entries. Restore the one that it was written with."
                    )
            sides.append(Sequences.from_lengths(values.astype(np.int32), lengths))
        if self.lacks_target_end:
            sides[1] = sides[1].followed_by(self.problem.targets.eos_id)
        return Examples(*sides)
