"""Finds the files behind a SOURCE: a prefix, a bilingual file, a folder, or several with commas."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from doppio.corpus import catalogs
from doppio.corpus.catalogs import Catalogs
from doppio.corpus.pairs import Languages, Pair, is_language
from doppio.corpus.parallel import ParallelFiles
from doppio.errors import DoppioError
from doppio.lines import DECOMPRESSORS, one_line

ARCHIVE_SUFFIXES = (".whl", ".zip")
_FORMS = (
    "Give a prefix P of two files P.{src} and P.{tgt} (plain, .gz, .bz2 or .xz), "
    "a .po or .mo catalog, a zip or wheel of catalogs, or a folder of these."
)


class Reader(Protocol):
    @property
    def files(self) -> list[Path]: ...

    def read(self) -> Iterator[Pair]: ...


def split_sources(text: str, base: Path = Path()) -> list[Path]:
    """Split at commas, except those in the name of something that exists below `base`."""
    pieces = text.removeprefix(",").split(",")
    paths = []
    while pieces:
        joined = [",".join(pieces[:count]) for count in range(len(pieces), 0, -1)]
        name = next((each for each in joined if _is_in_use(base / each)), pieces[0])
        del pieces[: name.count(",") + 1]
        if name:
            paths.append(Path(os.path.expanduser(name)))  # noqa: PTH111 (pathlib's can raise)
    if not paths:
        raise DoppioError(f"{text!r} names no file. Give a prefix, a file or a folder.")
    return paths


def _is_in_use(path: Path) -> bool:
    try:
        return path.exists() or any(
            other.name.startswith(f"{path.name}.") for other in path.parent.iterdir()
        )
    except OSError:
        return False


def find_readers(paths: Iterable[Path], languages: Languages) -> list[Reader]:
    readers = [reader for path in paths for reader in _readers_at(path, languages)]
    return list(dict.fromkeys(readers))  # "a.en,a.de" names one pair of files twice


def read_pairs(readers: Iterable[Reader]) -> Iterator[Pair]:
    for reader in readers:
        for source, target, origin in reader.read():
            yield Pair(one_line(source), one_line(target), _storable(origin))


def _storable(origin: str) -> str:
    """A file's name need not be UTF-8."""
    return one_line(origin).encode(errors="backslashreplace").decode()


def _readers_at(path: Path, languages: Languages) -> list[Reader]:
    forms = _FORMS.format(src=languages.src, tgt=languages.tgt)
    if _side(path, languages.src) or _side(path, languages.tgt):
        return [_parallel(path, languages)]
    if path.is_dir():
        readers = list(_readers_in_folder(path, languages))
        if not readers:
            raise DoppioError(f"{path} holds no {languages.src}-{languages.tgt} corpus. {forms}")
        return readers
    if not path.exists():
        raise DoppioError(
            f"{path} does not exist, and neither does {path}.{languages.src} or "
            f"{path}.{languages.tgt}. {forms}"
        )
    if path.suffix.lower() in (*catalogs.SUFFIXES, *ARCHIVE_SUFFIXES):
        return [Catalogs(path, languages, named_by_user=True)]
    if prefix := _prefix_of(path, languages):
        return [_parallel(prefix, languages)]
    raise DoppioError(f"{path} is not in a format that Doppio reads. {forms}")


def _readers_in_folder(folder: Path, languages: Languages) -> Iterator[Reader]:
    files = set(_visible_files(folder, set()))
    wanted = languages.src if is_language(languages.tgt, "en") else languages.tgt
    for path in sorted(files):
        if catalogs.is_worth_reading(path, files, wanted) or path.suffix in ARCHIVE_SUFFIXES:
            yield Catalogs(path, languages, named_by_user=False)
        elif prefix := _prefix_of(path, languages):
            yield _parallel(prefix, languages)


def _visible_files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Links are followed, but to no folder twice."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited:
            yield from _visible_files(path, visited)


def _prefix_of(path: Path, languages: Languages) -> Path | None:
    plain = path.with_suffix("") if path.suffix in DECOMPRESSORS else path
    return plain.with_suffix("") if plain.suffix[1:] in (languages.src, languages.tgt) else None


def _side(prefix: Path, language: str) -> Path | None:
    candidates = (Path(f"{prefix}.{language}{suffix}") for suffix in ("", *DECOMPRESSORS))
    return next((path for path in candidates if path.is_file()), None)


def _parallel(prefix: Path, languages: Languages) -> ParallelFiles:
    source, target = _side(prefix, languages.src), _side(prefix, languages.tgt)
    if source is None or target is None:
        raise DoppioError(
            f"{prefix}.{languages.tgt if source else languages.src} is missing, so "
            f"{source or target} has no other side. Add it, move that file away, or check "
            "--src and --tgt."
        )
    return ParallelFiles(source, target)
