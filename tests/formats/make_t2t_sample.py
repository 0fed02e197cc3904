"""Write a sample of what the t2t commands store; see README.md. Source path.sh first."""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import run, write_corpus
from t2t_support import SMALL

CORPORA = {
    "training-parallel-nc-v11/news-commentary-v11.de-en": 60,
    "commoncrawl.de-en": 60,
    "training/europarl-v7.de-en": 60,
    "dev/newstest2013": 5,
}
PROBLEM = ["--data_dir=shards", "--problem=wmt_ende_tokens_8k"]
MODEL = ["--output_dir=output", "--model=transformer", "--hparams_set=transformer_base"]
HPARAMS = f"--hparams={SMALL},learning_rate_warmup_steps=100,learning_rate=0.05"

with tempfile.TemporaryDirectory() as scratch:
    for seed, (name, count) in enumerate(CORPORA.items()):
        write_corpus(Path(scratch, "text", name), count, seed)
    run("t2t-datagen", *PROBLEM, "--tmp_dir=text", "--num_shards=1", cwd=scratch)
    decoding = ["--train_steps=200", "--decode_to_file=output/dev"]
    print(run("t2t-trainer", *PROBLEM, *MODEL, HPARAMS, *decoding, cwd=scratch))
    local = shutil.ignore_patterns("*lock", "tensorboard")
    for name in ("shards", "output"):
        shutil.copytree(Path(scratch, name), Path(sys.argv[1], "t2t", name), ignore=local)
