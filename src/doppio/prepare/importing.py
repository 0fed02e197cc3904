"""Stage 1: writes the train, dev and test text, with no test sentence left in training."""

from __future__ import annotations

import hashlib
import logging
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
from numpy.typing import NDArray

from doppio.corpus.pairs import Languages, Pair
from doppio.corpus.sources import Reader, read_pairs
from doppio.errors import DoppioError
from doppio.files import atomic_text
from doppio.layout import DataFolder, SplitFolder
from doppio.prepare.dropped import list_dropped, report_dropped
from doppio.schema import ImportSettings
from doppio.text.tokens import normalize

log = logging.getLogger(__name__)

_SMALLEST_HELD_OUT = 10
_FATES = ("train", "dev", "test", "empty", "duplicate", "also in dev or test")
_TRAIN, _DEV, _TEST, _EMPTY, _DUPLICATE, _OVERLAP = range(len(_FATES))


@contextmanager
def text_writer(folder: SplitFolder, languages: Languages) -> Iterator[Callable[[Pair], None]]:
    with ExitStack() as stack:
        paths = (folder.text(languages.src), folder.text(languages.tgt), folder.origins)
        streams = [stack.enter_context(atomic_text(path)) for path in paths]

        def write(pair: Pair) -> None:
            for stream, line in zip(streams, pair, strict=True):
                stream.write(line + "\n")

        yield write


def import_all(readers: Sequence[Reader], folder: SplitFolder, languages: Languages) -> int:
    """Write every pair, dropping none, and return their number."""
    count = 0
    with text_writer(folder, languages) as write:
        for pair in _at_least_one(readers):
            write(pair)
            count += 1
    return count


def import_corpus(
    sets: Mapping[str, Sequence[Reader]],
    data: DataFolder,
    languages: Languages,
    settings: ImportSettings,
) -> None:
    """`sets` has `train`; a missing `dev` or `test` is held out of it."""
    given = {name: list(_at_least_one(sets[name])) for name in ("dev", "test") if name in sets}
    wanted = [fate for fate in (_TEST, _DEV) if _FATES[fate] not in given]
    train = data.split("train")
    data.path.mkdir(parents=True, exist_ok=True)
    # Only hashes stay in memory; the text waits on disk until each pair's fate is known.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=data.path) as spool:
        source_keys, fates = _spool(_at_least_one(sets["train"]), spool, settings)
        if settings.drop_overlap:
            _mark_overlap(source_keys, fates, given)
        if not (fates == _TRAIN).any():
            raise DoppioError("every training pair has an empty side. Check the files.")
        too_small = bool(wanted) and not _hold_out(source_keys, fates, wanted, settings.held_out)

        spool.seek(0)
        with ExitStack() as stack:
            write = {
                n: stack.enter_context(text_writer(data.split(n), languages)) for n in _FATES[:3]
            }
            dropped = stack.enter_context(atomic_text(train.dropped("import")))
            for name, pairs in given.items():
                for pair in pairs:
                    write[name](pair)
            for fate in fates:
                pair = Pair(*(spool.readline()[:-1] for _ in Pair._fields))
                if _FATES[fate] not in write:
                    list_dropped(dropped, _FATES[fate], pair)
                    continue
                for each in [fate, *(wanted if too_small else [])]:
                    write[_FATES[each]](pair)

    counts = np.bincount(fates, minlength=len(_FATES))
    sizes = [len(given.get(_FATES[f], ())) or counts[f] or counts[_TRAIN] for f in (_DEV, _TEST)]
    log.info("read %s pairs; dev has %s and test %s", *(f"{n:,}" for n in (len(fates), *sizes)))
    report_dropped(train.dropped("import"), int(counts[_TRAIN]))


def _at_least_one(readers: Sequence[Reader]) -> Iterator[Pair]:
    empty = True
    for pair in read_pairs(readers):
        empty = False
        yield pair
    if empty:
        files = [str(path) for reader in readers for path in reader.files]
        raise DoppioError(
            f"no sentence pairs in {', '.join(files[:4])}{' and more' * (len(files) > 4)}. "
            "Check that they hold translations, and --src and --tgt."
        )


def _key(text: str) -> int:
    """Also the fixed random order in which sentences are held out."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "big")


def _spool(
    pairs: Iterable[Pair], spool: IO[str], settings: ImportSettings
) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]:
    source_keys, pair_keys, fate_list = array("Q"), array("Q"), array("B")
    for pair in pairs:
        spool.write("\n".join(pair) + "\n")
        source, target = normalize(pair.source), normalize(pair.target)
        source_keys.append(_key(source))
        pair_keys.append(_key(f"{source}\n{target}"))
        fate_list.append(_TRAIN if source.strip() and target.strip() else _EMPTY)
    fates = np.array(fate_list, np.uint8)
    if settings.drop_duplicates:
        repeated = np.ones(len(fates), bool)
        repeated[np.unique(np.frombuffer(pair_keys, np.uint64), return_index=True)[1]] = False
        fates[repeated & (fates == _TRAIN)] = _DUPLICATE
    return np.frombuffer(source_keys, np.uint64), fates


def _mark_overlap(
    source_keys: NDArray[np.uint64], fates: NDArray[np.uint8], given: Mapping[str, list[Pair]]
) -> None:
    for name, pairs in given.items():
        keys = np.array([_key(normalize(pair.source)) for pair in pairs], np.uint64)
        overlap = np.isin(source_keys, keys) & (fates == _TRAIN)
        if 2 * overlap.sum() > (fates == _TRAIN).sum():
            log.warning(
                "most of the training data is also in the %s set. It is kept, so that set shows "
                "what the model learnt by heart, not how it translates new text",
                name,
            )
        else:
            fates[overlap] = _OVERLAP


def _hold_out(
    source_keys: NDArray[np.uint64], fates: NDArray[np.uint8], wanted: list[int], size: int
) -> bool:
    """Give each wanted set up to a tenth of the distinct sources; False if that is too few."""
    candidates = np.flatnonzero(fates == _TRAIN)
    keys, first = np.unique(source_keys[candidates], return_index=True)
    if len(keys) < 10 * min(size, _SMALLEST_HELD_OUT):
        names = " or ".join(_FATES[fate] for fate in wanted)
        log.warning(
            "%d distinct sentences are too few to hold out a %s set, so the training data "
            "stands in. Its score shows only what the model learnt by heart",
            *(len(keys), names),
        )
        return False
    size = min(size, len(keys) // 10)
    fates[(fates == _TRAIN) & (source_keys <= keys[size * len(wanted) - 1])] = _OVERLAP
    for index, fate in enumerate(wanted):
        fates[candidates[first[index * size : (index + 1) * size]]] = fate
    return True
