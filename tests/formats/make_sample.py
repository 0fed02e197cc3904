"""Write a sample of the current formats; see README.md. Source path.sh first."""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import SMALL, copy_checkout, run, write_corpus

SETTINGS = SMALL | {"max_epochs": 0, "max_steps": 300, "checkpoint_steps": 300, "held_out": 10}
SETTINGS |= {"report_steps": 100, "bpe_merges": 400, "dropout": 0.0}

with tempfile.TemporaryDirectory() as scratch:
    recipe = copy_checkout(Path(scratch, "recipe"))
    write_corpus(recipe / "toy", 200)
    overrides = ",".join(f"{key}={value}" for key, value in SETTINGS.items())
    options = ["--train", "toy", "--data", "corpus", "--dir", "model", "--set", overrides]
    print(run("bash", "run.sh", *options, cwd=recipe, env={"DOPPIO_VENV": sys.prefix}))
    # These name the machine or its paths, and nothing needs them.
    local = shutil.ignore_patterns(
        "log", "*lock", "hashes.json", "used_by", "recipe", "tensorboard"
    )
    for name in ("corpus", "model"):
        shutil.copytree(recipe / name, Path(sys.argv[1], name), ignore=local)
