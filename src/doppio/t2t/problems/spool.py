"""Deals examples out to shards, on disk, so that only one shard is ever in memory."""

from __future__ import annotations

import random
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

from doppio.t2t.problems.base import Example

BUFFERED_IDS = 1 << 22


class Spool:
    """A shard's file holds, for each example, the two lengths and then the ids."""

    def __init__(self, folder: Path, name: str, shards: int) -> None:
        self._paths = [folder / f"{name}.{index}.ids" for index in range(shards)]
        self._buffers = [array("i") for _ in range(shards)]

    def fill(self, examples: Iterable[Example]) -> int:
        """Example k goes to shard k mod N. Returns how many there were."""
        count = buffered = 0
        for inputs, targets in examples:
            ids = [len(inputs), len(targets), *inputs, *targets]
            self._buffers[count % len(self._buffers)].fromlist(ids)
            count += 1
            buffered += len(ids)
            if buffered >= BUFFERED_IDS:
                self._flush()
                buffered = 0
        self._flush()
        return count

    def _flush(self) -> None:
        # One file at a time: there may be more shards than a process can hold open.
        for path, buffer in zip(self._paths, self._buffers, strict=True):
            try:
                with path.open("ab") as stream:
                    buffer.tofile(stream)
            except OSError as error:
                error.filename = str(path)  # a failed write() names no file
                raise
            del buffer[:]

    def shuffled(self, shard: int) -> Iterator[Example]:
        """In the order that `random.shuffle` gives, as in the original. Frees the disk space."""
        ids = memoryview(self._paths[shard].read_bytes()).cast("i")
        self._paths[shard].unlink()
        starts, at = array("q"), 0
        while at < len(ids):
            starts.append(at)
            at += 2 + ids[at] + ids[at + 1]
        random.shuffle(starts)
        for start in starts:
            middle = start + 2 + ids[start]
            yield ids[start + 2 : middle].tolist(), ids[middle : middle + ids[start + 1]].tolist()
