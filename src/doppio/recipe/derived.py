"""What back-translation, distillation and self-training take from the first experiment."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from doppio.corpus.monolingual import find_text_files
from doppio.corpus.subcorpora import MIX, TRAIN, subcorpora_of
from doppio.errors import DoppioError
from doppio.experiment.layout import SPLITS, ExperimentFolder, SplitFolder
from doppio.experiment.options import Options
from doppio.jobs.stage import Stage
from doppio.jobs.stage_runner import summarize
from doppio.jobs.stamps import Staleness
from doppio.languages.pairs import Languages
from doppio.recipe.shell import assignments


def shell_assignments(base: ExperimentFolder, new: ExperimentFolder, text: str) -> str:
    """Return an experiment's languages and sets as shell variables whose names start with `base_`.

    All that can be is checked now, before hours of training.
    """
    options = Options.load(base)
    if len(options.pairs) != 1:
        raise DoppioError(
            f"{base.path} is not an experiment of one language pair. Translate your text with "
            "steps/decode_text.sh, and give the result to run.sh as --synthetic or --train."
        )
    if new.path.resolve() in (base.path.resolve(), options.data_folder.path.resolve()):
        raise DoppioError(f"{new.path} belongs to the first experiment. Name a new folder.")
    sets = {name: options.data_folder.split(name) for name in SPLITS}
    sets["test"] = base.test_set(options.data_folder)
    for folder in sets.values():
        if not (path := folder.text(options.src)).is_file():
            raise DoppioError(
                f"{path} is missing. Run this in the folder of its run.sh, after "
                f"bash run.sh --dir {shlex.quote(str(base.path))}"
            )
    if text:
        find_text_files(text)
    values = {name: str(folder.path / "text") for name, folder in sets.items()}
    # As the experiment has them, whatever has become of the originals.
    subcorpora = subcorpora_of(options.data_folder, options.pairs[0])
    for option in (TRAIN, MIX):
        own = (each.folder(options.data_folder) for each in subcorpora if each.option == option)
        folders = [folder.split("train") for folder in own]
        values[option] = ",".join(str(folder.path / "text") for folder in folders)
        if option == TRAIN:
            for side, language in (("sources", options.src), ("targets", options.tgt)):
                values[side] = ",".join(str(folder.text(language)) for folder in folders)
    values["init"] = replace(options, init_from="copy").starting_model
    values["user_dir"] = options.user_dir and str(base.user_code.absolute())
    values |= {"src": options.src, "tgt": options.tgt, "accept": options.accept}
    return assignments({f"base_{name}": value for name, value in values.items()})


def refuse_other_text(user: ExperimentFolder, staleness: Staleness) -> None:
    """Refuse to replace the translations that a model was trained on."""
    if staleness.changes and user.has_model:
        raise DoppioError(
            f"the model in {user.path} rests on translations that would be replaced "
            f"({summarize(staleness.changes)}). They were not changed. Go back to the old values, "
            "or name a new folder."
        )


def decoding_stage(
    models: Sequence[Path], text: str, out: SplitFolder, pair: Languages, search: Mapping[str, str]
) -> Stage:
    """Describe the translating of `text` into the folder `out`, so that it can be stamped."""
    inputs = {"the model": models, "the text": find_text_files(text)}
    return Stage(
        7,
        "decode",
        str(out.path),
        str(out.path / "log"),
        {"src": pair.src, "tgt": pair.tgt, **search},
        {label: [*map(str, paths)] for label, paths in inputs.items()},
        {f"text.{code}": str(out.text(code)) for code in (pair.src, pair.tgt)},
    )
