"""Tensor2Tensor's recorded checkpoints, and a way to call the t2t commands in this process."""

import hashlib
import json
import logging
import shutil

from support import lines_of

RECORDED = {
    "1.0": ("checkpoint", "wmt_ende_tokens_8k", "num_hidden_layers=2"),
    "1.15": ("checkpoint_1_15", "translate_ende_multi30k", "hidden_size=64,filter_size=128"),
}
SMALL = "hidden_size=16,filter_size=32,num_heads=2,num_hidden_layers=1,batch_size=256"


class Recorded:
    """A writable copy of one release's folder."""

    def __init__(self, shared, release, target):
        name, self.problem, self.hparams = RECORDED[release]
        self.release, self.folder = release, target
        shutil.copytree(shared / "t2t" / name, target, copy_function=shutil.copyfile)
        target.chmod(0o755)
        self.rows = [json.loads(line) for line in lines_of(target / "outputs.jsonl")]

    def flags(self, **changes):
        folders = {"data_dir": self.folder, "output_dir": self.folder}
        model = {"model": "transformer", "hparams_set": "transformer_tiny", "hparams": self.hparams}
        return folders | model | {"problem": self.problem} | changes

    def digests(self):
        files = (path for path in self.folder.iterdir() if path.is_file())
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def call(main, capsys, status=0, **flags):
    """Return the command's two streams together."""
    logger = logging.getLogger("doppio")
    before = logger.handlers, logger.propagate, logger.level
    try:
        found = main([f"--{name}={value}" for name, value in flags.items()])
    finally:  # or caplog would miss the messages of later tests
        logger.handlers, logger.propagate = before[:2]
        logger.setLevel(before[2])
    output = "".join(capsys.readouterr())
    assert found == status, output
    return output
