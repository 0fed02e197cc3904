"""Measure how fast Doppio, Sockeye and Marian train, all with Adam. See docs/performance.md.

They train the preset's shape on the data folder's pieces, in turn. The first fifth of the updates
is not counted. With --gpu they use the card, and otherwise the cores that this process may use.
example: . ./path.sh; python3 benchmarks/training_speed.py egs/multi30k/data/*_tiny
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from marian_peer import train_marian
from measuring import ROOT, conditions, heading, row, spread, tokens_per_second, train
from peers import ENVIRONMENTS
from sockeye_peer import Sockeye, SockeyeSettings

from doppio.config.settings import Settings, load_settings, parse_overrides
from doppio.experiment.layout import DataFolder
from doppio.prepare.token_files import sample_token_pairs
from doppio.text.lang import Lang

DEV_PAIRS = 8  # for Sockeye's one validation, which is not timed


class Speed(NamedTuple):
    """The real target tokens a second of one training, and its peak resident size."""

    tokens_per_second: float
    megabytes: float


def doppio_speed(args: argparse.Namespace, settings: Settings, folder: Path) -> Speed:
    """Train Doppio in `folder`, and return its speed after the untimed steps."""
    process = train(settings, args.data.path, folder, gpu=args.gpu)
    return Speed(tokens_per_second(folder), process.megabytes)


def sockeye_speed(args: argparse.Namespace, settings: Settings, folder: Path) -> Speed:
    """Train Sockeye in `folder`, and return its speed after the untimed steps."""
    peer = Sockeye(args.environments, args.data, folder / "sockeye", args.gpu)
    process, updates = peer.train(settings, args.steps, SockeyeSettings(), DEV_PAIRS)
    tokens, seconds = map(sum, zip(*updates[untimed_steps(args) :], strict=True))
    return Speed(tokens / seconds, process.megabytes)


def marian_speed(args: argparse.Namespace, settings: Settings, folder: Path) -> Speed:
    """Train Marian in `folder`, and return its speed after the untimed steps."""
    process, reports = train_marian(args.environments, args.data, folder, settings, args.gpu)
    tokens, seconds = map(sum, zip(*reports[1:], strict=True))
    return Speed(tokens / seconds, process.megabytes)


TOOLKITS = {"Doppio": doppio_speed, "Sockeye": sockeye_speed, "Marian": marian_speed}


def untimed_steps(args: argparse.Namespace) -> int:
    """Return the number of first updates that are left out of the timing."""
    return args.steps // 5


def operations_per_token(data: DataFolder, settings: Settings) -> float:
    """Return the operations that one target token costs in the weights' matrix products.

    Both the forward and the backward pass are counted.
    """
    body, pairs = settings.body, list(sample_token_pairs(data.split("train").pieces, 10_000))
    sources = sum(len(p.source) + 1 for p in pairs) / sum(len(p.target) + 1 for p in pairs)
    square, dense = body.width**2, 2 * body.width * body.feed_forward
    on_source = body.encoder_layers * (4 * square + dense) + body.decoder_layers * 2 * square
    on_target = body.decoder_layers * (6 * square + dense)
    return 6 * (sources * on_source + on_target + body.width * len(Lang.load(data.lang).target))


def peak_of_device(args: argparse.Namespace, settings: Settings) -> tuple[float, str]:
    """Return the device's operations a second, and its description.

    The peak is --peak, or else that of one large matrix product in the precision of training.
    """
    from doppio.runtime.backend import tf
    from doppio.train.device import Placement, choose_device

    if not args.gpu:
        tf.config.set_visible_devices([], "GPU")
    device = choose_device(settings.running, Placement(int(args.gpu)), settings.body)
    size = 8192 if args.gpu else 2048
    matrix, times = tf.cast(tf.random.normal([size, size]), device.precision), []
    for _ in range(10):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].numpy()
        times.append(time.perf_counter() - began)
    return args.peak * 1e12 or 2 * size**3 / min(times), str(device)


def main() -> None:
    """Train with the toolkits in turn, and print their speeds and the ratios."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda text: DataFolder(Path(text)), help="after stage 4")
    parser.add_argument("--config", type=Path, default=ROOT / "conf/tiny.yaml")
    parser.add_argument("--set", default="", help="as in run.sh, for all the toolkits")
    parser.add_argument("--steps", type=int, default=100, help="a multiple of 5")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--peak", type=float, default=0, help="TFLOPS, in place of a measurement")
    parser.add_argument("--environments", type=Path, default=ENVIRONMENTS, help="of the peers")
    args = parser.parse_args()
    if args.steps < 5 or args.steps % 5:
        sys.exit("--steps must be a multiple of 5")
    budget = {"optimizer": "adam", "max_steps": args.steps, "max_epochs": 0, "dev_lines": 1}
    budget |= {"checkpoint_steps": args.steps, "report_steps": untimed_steps(args)}
    settings = load_settings(args.config, budget | parse_overrides(args.set))

    speeds: dict[str, list[Speed]] = {name: [] for name in TOOLKITS}
    for _ in range(args.runs):  # in turn, so that a slow spell hits all alike
        for name, measure in TOOLKITS.items():
            with tempfile.TemporaryDirectory() as scratch:
                speeds[name].append(measure(args, settings, Path(scratch)))
    peak, device = peak_of_device(args, settings)
    operations = operations_per_token(args.data, settings)
    print(f"{device}; peak {peak / 1e12:.3g} TFLOPS; {conditions(args.runs)}")
    heading("toolkit", "target tokens a second", "share of peak", "resident MB", "Doppio's lead")
    for name, runs in speeds.items():
        rates, sizes = zip(*runs, strict=True)
        shares = [rate * operations / peak for rate in rates]
        pairs = zip(speeds["Doppio"], rates, strict=True)
        leads = spread([ours.tokens_per_second / rate for ours, rate in pairs])
        row(name, spread(rates, ",.0f"), spread(shares, ".0%"), spread(sizes, ",.0f"), leads)


if __name__ == "__main__":
    main()
