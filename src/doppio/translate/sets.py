"""Stage 7: one task's share of a test set."""

from __future__ import annotations

from pathlib import Path

from doppio.export.model_folder import ModelFolder
from doppio.files import write_text
from doppio.layout import SplitFolder
from doppio.lines import count_lines, read_lines
from doppio.parts import Part
from doppio.schema import DecodeSettings
from doppio.translate.translator import translator_for


def translate_part(
    model: Path, split: SplitFolder, output: Path, part: Part, decoding: DecodeSettings | None
) -> None:
    folder = ModelFolder.load(model)
    decoding = decoding or folder.decoding
    source = split.text(folder.lang.src)
    total = count_lines(source)
    lines = list(part.take(read_lines(source), total))
    if lines:
        from doppio.models.gpus import find_gpus  # an idle task skips TensorFlow

        find_gpus()
        lines = translator_for(folder, str(model)).translate(
            lines, beam=decoding.beam, alpha=decoding.alpha, first_line=part.span(total).start + 1
        )
    write_text(part.path(output), "".join(f"{line}\n" for line in lines))
