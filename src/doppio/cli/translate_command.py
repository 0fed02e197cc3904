"""`doppio translate`, on a stream of lines or on a file."""

from __future__ import annotations

import logging
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, cast

from doppio.cli.command import COLUMNS, ENCODING, Command, argument, command, positive
from doppio.compression import write_bytes
from doppio.corpus.pairs import Languages
from doppio.corpus.reading import Reading
from doppio.errors import DoppioError
from doppio.files import atomic_path
from doppio.lines import read_line_groups

if TYPE_CHECKING:
    from doppio.translate.documents.document import Translate

log = logging.getLogger(__name__)

COMMANDS: list[Command] = []


@command(
    COMMANDS,
    "translate",
    "exp/gettext_en-de_demo/final --input messages.pot --output de.po",
    argument("model", "a model folder, such as exp/x/final"),
    argument("--input", "a PO, XLIFF, CSV, TSV or text file (default: standard input)", type=Path),
    argument("--output", "may be the input itself (default: standard output)", type=Path),
    argument(
        "--format",
        "of --input (default: recognised)",
        choices=["po", "xliff", "csv", "tsv", "text"],
    ),
    COLUMNS,
    ENCODING,
    argument(
        "--split-sentences",
        "translate each by itself (default: with --input)",
        choices=["true", "false"],
    ),
    argument("--beam", "1 is greedy (default: the model's)", type=positive, metavar="N"),
    argument("--alpha", "higher gives longer output (default: the model's)", type=float),
    argument("--batch", "sentences searched at once (default: 64)", type=positive, metavar="N"),
    argument(
        "--engine",
        "TensorFlow or CTranslate2 (default: auto, which is ct2 on a CPU)",
        choices=["auto", "tf", "ct2"],
        default="auto",
    ),
    argument("--int8", "8-bit weights on ct2 (default: false)", choices=["true", "false"]),
    argument(
        "--shortlist",
        "on ct2, try only likely pieces; output then depends on the batch (default: false)",
        choices=["true", "false"],
    ),
)
def _translate(args: Namespace) -> None:
    """Translate standard input line for line, or fill in a file's missing translations.

    Lines are answered as they arrive, so a pipe may stay open. In a file, existing translations
    and all else stay as they are, and new ones are marked for review where the format can.
    """
    from doppio.export.model_folder import StoredModel
    from doppio.schema import EngineSettings
    from doppio.settings import build_group
    from doppio.translate.engines import choose_engine
    from doppio.translate.translator import translator_for

    switches = {name: getattr(args, name) == "true" for name in ("int8", "shortlist")}
    wanted = build_group(EngineSettings, {"engine": args.engine, **switches}, {})
    if not args.input and (args.columns or args.format not in (None, "text")):
        raise DoppioError("--format and --columns describe a file. Name it with --input.")
    model = StoredModel.open(Path(args.model))
    engine = choose_engine(model, wanted)
    reading = Reading(Languages(model.lang.src, model.lang.tgt), "", args.columns, args.encoding)
    translator = cache(lambda: translator_for(model, engine, wanted))  # a bad file is told first
    by_sentence = args.split_sentences == "true" if args.split_sentences else bool(args.input)
    done = 0

    def translate(lines: Sequence[str]) -> list[str]:
        nonlocal done
        first_line, done = done + 1, done + len(lines)
        options = {"beam": args.beam, "alpha": args.alpha, "batch": args.batch}
        return translator().translate(
            lines, first_line=first_line, split_sentences=by_sentence, **options
        )

    with ExitStack() as stack:
        scratch = stack.enter_context(atomic_path(args.output)) if args.output else None
        if scratch:
            scratch.touch()  # a folder that cannot be written is reported before the work
        if not args.input and not scratch:
            translator()
            for lines in read_line_groups(_stdin(), "standard input", reading.charset()):
                print(*translate(lines), sep="\n", flush=True)
        elif scratch:
            write_bytes(scratch, _whole_output(args, reading, translate), args.output.suffix)
        else:
            sys.stdout.buffer.write(_whole_output(args, reading, translate))


def _stdin() -> BufferedIOBase:
    return cast(BufferedIOBase, sys.stdin.buffer)


def _whole_output(args: Namespace, reading: Reading, translate: Translate) -> bytes:
    from doppio.corpus.input_file import InputFile
    from doppio.translate.files import translate_file

    if not args.input:
        groups = read_line_groups(_stdin(), "standard input", reading.charset())
        return "".join(f"{line}\n" for group in groups for line in translate(group)).encode()
    if args.input.exists() and not args.input.is_file():
        raise DoppioError(f"--input {args.input} is not a file. Lines can come on standard input.")
    content, filled = translate_file(InputFile.at(args.input), reading, args.format, translate)
    kept = f"; {filled.kept:,} had a translation already" if filled.kept else ""
    log.info("translated %s entries%s", f"{filled.translated:,}", kept)
    return content
