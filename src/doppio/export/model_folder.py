"""A model folder is the whole translator, and works wherever it is copied."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from doppio.errors import DoppioError
from doppio.files import atomic_folder, read_json, write_json
from doppio.problem import Problem
from doppio.schema import BodySettings, DecodeSettings
from doppio.settings import body_class, build_group, flatten
from doppio.tensors import Arrays, load_tensors, save_tensors
from doppio.text.lang import Lang
from doppio.version import __version__

FORMAT = 1
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class ModelFolder:
    problem: Problem
    body: BodySettings
    decoding: DecodeSettings
    lang: Lang
    weights: Arrays
    averaged_steps: list[int]

    @classmethod
    def load(cls, folder: Path) -> ModelFolder:
        path = folder / DESCRIPTION
        if not path.is_file():
            hint = f"Did you mean {folder / 'final'}?" if (folder / "final").is_dir() else ""
            raise DoppioError(
                f"{folder} is not a model folder: it has no {DESCRIPTION}. "
                + (hint or "Give the `final` folder that stage 6 leaves in an experiment.")
            )
        saved = read_json(path, FORMAT)
        lang = Lang.load(folder)
        if lang.digest != saved["lang_digest"]:
            raise DoppioError(
                f"the vocabulary in {folder} is not the one that its weights were trained with. "
                "Copy the whole folder again."
            )
        values = saved["settings"]
        places = dict.fromkeys(values, str(path))
        return cls(
            Problem.from_json(saved["problem"]),
            build_group(body_class(values, places), values, places),
            build_group(DecodeSettings, values, places),
            lang,
            load_tensors(folder / WEIGHTS)[0],
            saved["averaged_steps"],
        )

    def save(self, folder: Path) -> None:
        description = {
            "written_by": f"doppio {__version__}",
            "problem": self.problem.to_json(),
            "settings": flatten(self.body, self.decoding),
            "lang_digest": self.lang.digest,
            "averaged_steps": self.averaged_steps,
        }
        with atomic_folder(folder) as scratch:
            self.lang.save(scratch)
            save_tensors(scratch / WEIGHTS, self.weights, {})
            write_json(scratch / DESCRIPTION, FORMAT, description)
            for path in folder.iterdir() if folder.is_dir() else ():  # a README or a licence
                if not (scratch / path.name).exists():
                    (shutil.copytree if path.is_dir() else shutil.copy2)(path, scratch / path.name)
