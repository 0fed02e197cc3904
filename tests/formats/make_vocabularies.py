"""Add a `lang` folder of each kind to a sample, with the ids that it gives; see README.md."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import prepare_data, small_settings

from doppio.corpus.pairs import Languages
from doppio.text.lang import Lang
from doppio.text.passages import PassageCodec

CORPUS = "今天 天气 很 好 。\tThe weather is fine.\nTom有 %d 只猫！\tTom has %d cats!\n"
LINE = "Tom今天有 %d 只猫，很好。"

for kind in ("bpe", "char", "word"):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.tsv").write_text(CORPUS)
        settings, languages = small_settings(vocabulary=kind), Languages("zh", "en")
        data = prepare_data(Path(scratch, "a.tsv"), Path(scratch, "d"), settings, 1, languages)
        folder = shutil.copytree(data.lang, Path(sys.argv[1], "vocabularies", kind))
    lang = Lang.load(folder)
    expected = {"line": LINE, "ids": PassageCodec(lang).encode(LINE)[0].ids, "digest": lang.digest}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
