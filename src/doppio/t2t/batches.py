"""Batches from a problem's shards, by the original's buckets."""

from __future__ import annotations

import os
import struct
from pathlib import Path

import numpy as np

from doppio.errors import DoppioError
from doppio.problem import Problem
from doppio.records.examples import Examples, ShardSet
from doppio.records.manifest import Shard
from doppio.records.stream import BatchStream, Indexes
from doppio.t2t.hparams.buckets import Buckets
from doppio.t2t.problems import OpenProblem

_RECORDS_SAMPLED = 2000
_LENGTH, _CHECKSUM_BYTES = struct.Struct("<Q"), 8  # of a TFRecord


def shard_set(opened: OpenProblem, problem: Problem, split: str) -> ShardSet:
    paths = opened.shard_paths(split)
    sizes = [path.stat().st_size for path in paths]
    if not any(sizes):
        raise DoppioError(f"{paths[0]} holds no example. Run t2t-datagen again.")
    mean = _mean_record_bytes(paths[sizes.index(max(sizes))])
    shards = [
        Shard(p.name, int(-(-size // mean)), "") for p, size in zip(paths, sizes, strict=True)
    ]
    return ShardSet(
        opened.data_dir,
        shards,
        problem,
        (opened.input_feature, opened.target_feature),
        "Copy it again, or run t2t-datagen again.",
        lacks_target_end=not opened.targets_end_in_eos,
    )


def _mean_record_bytes(path: Path) -> float:
    """Counting every record would hold up the start, and only memory and epochs go by this."""
    with path.open("rb") as stream:
        count, size = 0, os.fstat(stream.fileno()).st_size
        while count < _RECORDS_SAMPLED and len(head := stream.read(_LENGTH.size)) == _LENGTH.size:
            end = stream.tell() + _LENGTH.unpack(head)[0] + _CHECKSUM_BYTES
            stream.seek(min(end, size))
            count += 1
        return stream.tell() / max(count, 1)


class BucketBatcher(BatchStream):
    """A bucket's last batch may be short. Examples that fit no bucket are left out."""

    def __init__(
        self, source: ShardSet, buckets: Buckets, devices: int, fixed_shapes: bool, task: int
    ) -> None:
        self._bounds, self._shortest = np.array(buckets.bounds), buckets.shortest
        self._rows = [rows * devices for rows in buckets.rows]
        tokens = max(rows * bound for rows, bound in zip(self._rows, buckets.bounds, strict=True))
        super().__init__(source, tokens, fixed_shapes, task)

    def _group(self, examples: Examples, order: Indexes) -> list[Indexes]:
        lengths = examples.lengths
        order = order[lengths[order] >= self._shortest]
        buckets = np.searchsorted(self._bounds, lengths[order])
        batches = []
        for bucket, rows in enumerate(self._rows):
            members = order[buckets == bucket]
            batches += [members[start : start + rows] for start in range(0, len(members), rows)]
        return batches

    def _fixed_shape(self, length: int) -> tuple[int, int]:
        bucket = int(np.searchsorted(self._bounds, length))
        return self._rows[bucket], int(self._bounds[bucket])


def with_room_for_all(buckets: Buckets) -> Buckets:
    """Further buckets, each twice as long, for evaluation."""
    bounds, rows = list(buckets.bounds), list(buckets.rows)
    while bounds[-1] < 2**31:
        bounds.append(2 * bounds[-1])
        rows.append(max(1, rows[-1] // 2))
    return Buckets(bounds, rows)
