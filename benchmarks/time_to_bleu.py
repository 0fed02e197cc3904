"""Measure how long Doppio and Sockeye train to reach a BLEU. See docs/performance.md.

Both let the rate fall to zero, so each budget is a training of its own. A toolkit's budgets are
tried from the smallest, until one model reaches the score. Time is that of the whole training
process. FOLDER keeps the models and what was measured, so the same command resumes.
example: . ./path.sh; python3 benchmarks/time_to_bleu.py egs/multi30k/data/*_tiny exp/race
"""

from __future__ import annotations

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measuring import DOPPIO, ROOT, ProcessResult, conditions, heading, row, run, spread, train
from peers import ENVIRONMENTS
from sockeye_peer import Sockeye, SockeyeSettings

from doppio import Translator
from doppio.config.settings import Settings, load_settings, parse_overrides
from doppio.experiment.layout import DataFolder
from doppio.io.lines import read_lines
from doppio.score.dev_sample import quiet
from doppio.score.translation import score_lines
from doppio.text.lang import Lang

Translate = Callable[[list[str]], list[str]]


class TimeToScore(NamedTuple):
    """How long a toolkit trained, and whether that model reached the score."""

    minutes: float  # of the last budget that was tried
    reached: bool


def train_doppio(
    args: argparse.Namespace, settings: Settings, folder: Path
) -> tuple[ProcessResult, Translate]:
    """Train Doppio in `folder`, and return what that used and a function that translates."""
    training = train(settings, args.data.path, folder)
    run([*DOPPIO, "export-model", "--config", folder / "preset.yaml", args.data.path, folder])
    return training, Translator.load(folder / "final").translate


def train_sockeye(
    args: argparse.Namespace, settings: Settings, folder: Path
) -> tuple[ProcessResult, Translate]:
    """Train Sockeye in `folder`, and return what that used and a function that translates."""
    peer = Sockeye(args.environments, args.data, folder)
    training, _ = peer.train(
        settings,
        settings.budget.max_steps,
        SockeyeSettings(args.rate, args.warmup, args.clip, args.dropout),
    )
    return training, lambda lines: peer.translate(lines, settings.decoding.beam).lines


TRAINERS = {"doppio": train_doppio, "sockeye": train_sockeye}


def measure_budget(
    args: argparse.Namespace, toolkit: str, steps: int, seed: int
) -> dict[str, float]:
    """Return the `minutes` of a training of `steps` updates, and its `dev` and `test` BLEU.

    The figures are saved, so a training that was measured before is not repeated.
    """
    budget = {"max_steps": steps, "max_epochs": 0, "seed": seed}
    settings = load_settings(args.config, parse_overrides(args.set) | budget)
    name = f"{toolkit}-{steps}-steps-seed-{seed}"
    if toolkit == "sockeye":
        name += f"-rate-{args.rate}-warmup-{args.warmup}-clip-{args.clip}-dropout-{args.dropout}"
    folder = args.folder / name
    if not (kept := folder / "measured.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        training, translate = TRAINERS[toolkit](args, settings, folder)
        measured, lang = {"minutes": training.wall / 60}, Lang.load(args.data.lang)
        for split in ("dev", "test"):
            texts = args.data.split(split)
            right = [list(read_lines(path)) for path in texts.references(lang.tgt)]
            with quiet():
                lines = translate(list(read_lines(texts.text(lang.src))))
            measured[split] = score_lines(lines, right, lang.tgt)["bleu"]
        kept.write_text(json.dumps(measured))
    return json.loads(kept.read_bytes())


def minutes_to_score(args: argparse.Namespace, toolkit: str, seed: int) -> TimeToScore:
    """Try a toolkit's budgets from the smallest, until one model reaches the score."""
    found = {"minutes": 0.0}
    for steps in sorted(getattr(args, f"{toolkit}_steps")):
        found = measure_budget(args, toolkit, steps, seed)
        row(toolkit, seed, steps, f"{found['minutes']:.2f}", f"{found[args.split]:.2f}")
        if found[args.split] >= args.bleu:
            return TimeToScore(found["minutes"], True)
    return TimeToScore(found["minutes"], False)


def main() -> None:
    """Race the toolkits with each seed, and print the ratio of their times."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda text: DataFolder(Path(text)), help="after stage 4")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="one for each --set")
    parser.add_argument("--config", type=Path, default=ROOT / "conf/tiny.yaml")
    parser.add_argument("--set", default="", help="as in run.sh, for both toolkits")
    parser.add_argument("--bleu", type=float, default=35.0)
    parser.add_argument("--split", default="test", choices=["dev", "test"], help="dev, for tuning")
    parser.add_argument("--doppio-steps", type=int, nargs="*", default=range(600, 4001, 100))
    parser.add_argument("--sockeye-steps", type=int, nargs="*", default=range(2000, 8001, 400))
    parser.add_argument(
        "--rate", type=float, default=SockeyeSettings.rate, help="Sockeye's, at its peak"
    )
    parser.add_argument(
        "--warmup", type=int, default=SockeyeSettings.warmup, help="Sockeye's, in steps"
    )
    parser.add_argument(
        "--clip", type=float, default=SockeyeSettings.clip, help="of Sockeye's gradient"
    )
    parser.add_argument("--dropout", type=float, default=0.0, help="Sockeye's")
    parser.add_argument("--environments", type=Path, default=ENVIRONMENTS, help="of the peers")
    parser.add_argument("--runs", type=int, default=3, help="seeds")
    args = parser.parse_args()
    heading("toolkit", "seed", "steps", "minutes", f"{args.split} BLEU")
    times = [
        [minutes_to_score(args, toolkit, seed) for toolkit in TRAINERS]
        for seed in range(1, args.runs + 1)
    ]
    if not all(ours.reached and theirs.minutes for ours, theirs in times):
        print(f"\nNo ratio: Doppio stayed below {args.bleu:g}, or a toolkit had no budget.")
        return
    bound = "" if all(theirs.reached for _, theirs in times) else "more than "
    ratios = [theirs.minutes / ours.minutes for ours, theirs in times]
    print(f"\nSockeye takes {bound}{spread(ratios)} times as long; {conditions(args.runs)}")


if __name__ == "__main__":
    main()
