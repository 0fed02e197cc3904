"""Lists every training pair that is left out, with its reason and origin."""

from __future__ import annotations

import json
import logging
from collections import Counter
from pathlib import Path
from typing import TextIO

from doppio.corpus.pairs import Pair
from doppio.errors import DoppioError
from doppio.files import json_line

log = logging.getLogger(__name__)


def list_dropped(stream: TextIO, reason: str, pair: Pair) -> None:
    entry = {"reason": reason, "origin": pair.origin, "source": pair.source, "target": pair.target}
    stream.write(json_line(entry))


def count_dropped(listing: Path) -> Counter[str]:
    with listing.open("rb") as stream:
        return Counter(json.loads(line)["reason"] for line in stream)


def report_dropped(listing: Path, kept: int, way_out: str = "") -> None:
    """Say what was dropped; given a `way_out`, stop if it was most of the data."""
    counts = count_dropped(listing)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())
    if counts.total() > kept and way_out:
        raise DoppioError(
            f"only {kept:,} of {kept + counts.total():,} training pairs would be kept (dropped: "
            f"{reasons}; listed in {listing}). {way_out}"
        )
    if counts:
        log.info("kept %s training pairs; dropped %s (see %s)", f"{kept:,}", reasons, listing)
