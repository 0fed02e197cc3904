"""Writes and reads the shards themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from doppio.backend import tf
from doppio.errors import DoppioError
from doppio.files import atomic_path, sha256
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

    def padded(self, chosen: NDArray[np.int64], shape: tuple[int, int], pad_id: int) -> Ids:
        table = np.full(shape, pad_id, np.int32)
        columns = np.arange(shape[1])
        real = columns < self.lengths[chosen, None]
        table[: len(chosen)][real] = self.values[(self.starts[chosen, None] + columns)[real]]
        return table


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


def read_shards(folder: Path, shards: Iterable[Shard]) -> dict[str, Sequences]:
    spec = {name: tf.io.VarLenFeature(tf.int64) for name in FEATURES}
    values: dict[str, list[Ids]] = {name: [] for name in FEATURES}
    lengths: dict[str, list[NDArray[np.int64]]] = {name: [] for name in FEATURES}
    for shard in shards:
        path = folder / shard.name
        # TFRecord's own checksums miss a file that was swapped, or cut between two records.
        if not path.is_file() or sha256(path) != shard.sha256:
            raise DoppioError(
                f"the shard {path} is missing or damaged. Write it again with --stage 4."
            )
        for records in tf.data.TFRecordDataset(str(path.absolute())).batch(8192):
            for name, sparse in tf.io.parse_example(records, spec).items():
                values[name].append(sparse.values.numpy().astype(np.int32))
                rows = sparse.indices.numpy()[:, 0]
                lengths[name].append(np.bincount(rows, minlength=len(records)))
    return {
        name: Sequences.from_lengths(np.concatenate(values[name]), np.concatenate(lengths[name]))
        for name in FEATURES
    }
