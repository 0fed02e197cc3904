"""A test set that comes after training. It can only be checked against the training data."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence

from doppio.corpus.reading import Reading
from doppio.corpus.sources import Source
from doppio.files import atomic_folder
from doppio.layout import DataFolder, SplitFolder
from doppio.lines import read_lines
from doppio.prepare.text_files import import_all
from doppio.progress import tracked
from doppio.text.tokens import normalize

log = logging.getLogger(__name__)


def import_own_test(
    sources: Sequence[Source], data: DataFolder, folder: SplitFolder, reading: Reading
) -> None:
    with atomic_folder(folder.path) as scratch:
        size = import_all(sources, SplitFolder(scratch), reading)
    src = reading.languages.src
    tested = Counter(filter(None, map(normalize, read_lines(folder.text(src)))))
    trained = map(
        normalize, tracked(read_lines(data.split("train").text(src)), None, "pairs checked")
    )
    overlap = list(dict.fromkeys(line for line in trained if line in tested))
    if overlap:
        log.warning(
            "%s of the new test set's %s sources overlap with the training data, which flatters "
            "the score; for example %r",
            *(f"{sum(tested[line] for line in overlap):,}", f"{size:,}", overlap[0][:80]),
        )
    else:
        log.info(
            "the new test set has %s pairs, and no source is in the training data", f"{size:,}"
        )
