"""Stage 7: one task's share of a test set."""

from __future__ import annotations

from pathlib import Path

from doppio.export.model_folder import StoredModel
from doppio.files import write_text
from doppio.layout import SplitFolder
from doppio.lines import count_lines, read_lines
from doppio.parts import Part
from doppio.schema import DecodeSettings, EngineSettings
from doppio.score.engine_note import forget_task_note, write_task_note
from doppio.translate.engines import choose_engine
from doppio.translate.translator import translator_for


def translate_part(
    folder: Path,
    split: SplitFolder,
    output: Path,
    part: Part,
    decoding: DecodeSettings | None,
    wanted: EngineSettings,
) -> None:
    model = StoredModel.open(folder)
    decoding = decoding or model.decoding
    source = split.text(model.lang.src)
    total = count_lines(source)
    lines = list(part.take(read_lines(source), total))
    if lines:
        engine = choose_engine(model, wanted)
        if engine == "tf":
            from doppio.models.gpus import find_gpus  # an idle task skips TensorFlow

            find_gpus()
        lines = translator_for(model, engine, wanted).translate(
            lines, beam=decoding.beam, alpha=decoding.alpha, first_line=part.span(total).start + 1
        )
        write_task_note(output, part, engine, wanted.options)
    else:
        forget_task_note(output, part)
    write_text(part.path(output), "".join(f"{line}\n" for line in lines))
