"""The commands that people type."""

from __future__ import annotations

import json
import shlex
import sys
from argparse import Namespace
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from doppio.cli.command import SRC, TGT, Command, argument, command, positive
from doppio.errors import DoppioError

COMMANDS: list[Command] = []


@command(
    COMMANDS,
    "init",
    "work --recipe multi30k && cd work && bash run.sh",
    argument("dir", "a new or empty folder", type=Path),
    argument("--recipe", "gettext (the default) or multi30k", metavar="NAME"),
)
def _init(args: Namespace) -> None:
    """Make a recipe folder that is ready to run."""
    from doppio.recipe.new_folder import DEFAULT_RECIPE, create_recipe_folder

    create_recipe_folder(args.dir, args.recipe or DEFAULT_RECIPE)
    print(f"The recipe is ready:\n  cd {shlex.quote(str(args.dir))} && bash run.sh")


@command(
    COMMANDS,
    "import",
    "--src en --tgt de corpus/news,locale/de.po data/mine/train",
    SRC,
    TGT,
    argument("source", "a prefix of two files, a catalog, or a folder; several with commas"),
    argument("out_dir", "gets text.SRC and text.TGT", type=Path),
)
def _import(args: Namespace) -> None:
    """Write a corpus as two plain text files, line for line.

    No pair is dropped: run.sh does the cleaning.
    """
    from doppio.corpus.pairs import Languages
    from doppio.corpus.sources import find_readers, split_sources
    from doppio.layout import SplitFolder
    from doppio.prepare.importing import import_all

    languages = Languages(args.src, args.tgt)
    readers = find_readers(split_sources(args.source), languages)
    count = import_all(readers, SplitFolder(args.out_dir), languages)
    print(f"wrote {count:,} pairs to {args.out_dir}/text.{args.src} and text.{args.tgt}")


@command(
    COMMANDS,
    "translate",
    "exp/gettext_en-de_demo/final --beam 8 < raw.en > raw.de",
    argument("model", "a model folder, such as exp/x/final"),
    argument("--beam", "1 is greedy (default: the model's)", type=positive, metavar="N"),
    argument("--alpha", "higher gives longer output (default: the model's)", type=float),
    argument("--batch", "sentences searched at once (default: 64)", type=positive, metavar="N"),
    argument("--engine", "auto means tf; ct2 is not built yet", choices=["auto", "tf", "ct2"]),
)
def _translate(args: Namespace) -> None:
    """Translate standard input: one line out for each line in.

    Lines are answered as they arrive, so a pipe may stay open.
    """
    from doppio.lines import read_line_groups
    from doppio.translate import Translator

    if args.engine == "ct2":
        raise DoppioError("this version has no CTranslate2 engine. Use --engine tf or auto.")
    translator = Translator.load(args.model)
    done = 0
    for lines in read_line_groups(cast(BufferedIOBase, sys.stdin.buffer), "standard input"):
        translations = translator.translate(
            lines, beam=args.beam, alpha=args.alpha, batch=args.batch, first_line=done + 1
        )
        print(*translations, sep="\n", flush=True)
        done += len(lines)


@command(
    COMMANDS,
    "score",
    "--ref test.de --tgt de hyp.txt",
    argument("--ref", "a reference; repeat for more", type=Path, action="append", required=True),
    argument("--tgt", "the language, which picks the tokeniser (default: de)", default="de"),
    argument("--output", "write the scores here too", type=Path, metavar="FILE"),
    argument("hyp", "the translations, detokenised", type=Path),
)
def _score(args: Namespace) -> None:
    """Print BLEU and chrF, with sacreBLEU's signatures, as JSON."""
    from doppio.files import write_json
    from doppio.score.translation import FORMAT, score_files

    scores = score_files(args.hyp, args.ref, args.tgt)
    if args.output:
        write_json(args.output, FORMAT, scores)
    print(json.dumps({"format": FORMAT, **scores}, indent=2))
