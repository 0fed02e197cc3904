"""Joins the output of the array jobs of stages 2 and 3."""

from __future__ import annotations

from doppio.layout import DataFolder
from doppio.parts import merge_parts
from doppio.prepare.dropped import report_dropped
from doppio.prepare.token_files import count_pairs, read_token_counts, write_token_counts


def merge_tokens(data: DataFolder, parts: int) -> None:
    train = data.split("train")
    for path in (
        train.dropped("clean"),
        train.token_counts,
        train.tokens,
        data.split("dev").tokens,
    ):
        merge_parts(path, parts)
    # Summed and sorted, so that the number of parts leaves no trace.
    write_token_counts(train.token_counts, read_token_counts(train.token_counts))
    report_dropped(
        train.dropped("clean"),
        count_pairs(train.tokens),
        "Check that the files match line by line, or --set max_length or max_length_ratio.",
    )


def merge_pieces(data: DataFolder, parts: int) -> None:
    train = data.split("train")
    for path in (train.dropped("bpe"), train.pieces, data.split("dev").pieces):
        merge_parts(path, parts)
    way_out = "Raise bpe_merges or max_length with --set."
    report_dropped(train.dropped("bpe"), count_pairs(train.pieces), way_out)
