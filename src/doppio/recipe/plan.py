"""Checks a whole run before its first stage, so that a refused run has changed nothing."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from doppio.corpus.downloads.listing import CorpusListing
from doppio.corpus.sources import find_sources
from doppio.errors import DoppioError
from doppio.files import write_text
from doppio.jobs.stage_runner import reasons_to_run, summarize
from doppio.jobs.stamps import STAMPS, Stamp
from doppio.layout import SPLITS
from doppio.locks import locked
from doppio.recipe.data_users import model_resting_on, register_user
from doppio.recipe.options import READING, Options
from doppio.recipe.stages import DOWNLOAD, IMPORT, LAST, TRAIN, describe_stages
from doppio.records.manifest import Manifest
from doppio.training_record import refuse_other_run


class Plan:
    def __init__(
        self, options: Options, listing: CorpusListing, first: int, last: int, force: bool
    ) -> None:
        if first > min(last, LAST) or last < 0:
            raise DoppioError(f"no stage lies from {first} to {last}. The stages are 0 to {LAST}.")
        self._options, self._listing, self._force = options, listing, force
        self._numbers = range(max(first, 0), min(last, LAST) + 1)
        self._settings = options.load_settings()

        self._source_faults: dict[str, DoppioError] = {}
        own_files, reading = {}, options.new_reading()
        for split in SPLITS:
            try:
                sources = find_sources(map(Path, getattr(options, split)), reading)
                own_files[split] = [Path(path) for source in sources for path in source.files]
            except DoppioError as error:
                self._source_faults[split] = error
        self._stages = describe_stages(options, self._settings, listing, own_files)
        self._verdicts = [Stamp(stage).check() for stage in self._stages]
        imported = self._verdicts[IMPORT]
        self._hand_made = bool(imported.hand_made) and not Stamp(self._stages[IMPORT]).exists

    def check(self, typed: Collection[str]) -> None:
        """`typed` names the options on this command line."""
        data, experiment = self._options.data_folder, self._options.experiment
        for split, fault in self._source_faults.items():
            if split in typed or self._will_run(IMPORT):  # once imported, a corpus may move
                raise fault
        digest = Manifest.load(data.manifest).digest if data.manifest.is_file() else None
        if digest is None and self._options.changes_corpus():
            digest = "not made yet"  # only the very same sources can be trusted to give it again
        refuse_other_run(experiment, self._settings, digest)
        if self._is_needed(DOWNLOAD):
            self._listing.check_pair(self._options.languages)
        self._check_hand_made_text(typed)
        self._refuse_rebuilding_data()
        self._check_earlier_stages()

    def save(self) -> None:
        experiment = self._options.experiment
        with (
            locked(experiment.path / STAMPS / "lock", experiment.path),
            locked(experiment.training_lock, experiment.path),
        ):
            self._options.save()
            if not experiment.has_model:  # it was deleted, so stage 5 has to run again
                experiment.training.unlink(missing_ok=True)
            write_text(experiment.settings, self._settings.to_yaml())
        register_user(self._options.data_folder, experiment)

    def shell_assignments(self) -> str:
        """For run.sh to evaluate. Its `stage` function hands `plan` to `doppio stage`."""
        options = self._options
        stages = {s.number: asdict(s) for s in self._stages if self._is_selected(s.number)}
        names = {stage.number: stage.name for stage in self._stages}
        values = asdict(options)
        values |= {key: options.reading.get(key, "") for key in READING}
        values |= {split: ",".join(self._sources(split)) for split in SPLITS}
        values |= {
            "set": ",".join(f"{key}={value}" for key, value in options.set.items()),
            "own_data": "".join(f" --{s} {values[s]}" for s in SPLITS if getattr(options, s)),
            "plan": json.dumps({"force": self._force, "names": names, "stages": stages}),
        }
        return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())

    def _sources(self, split: str) -> list[str]:
        own: list[str] = getattr(self._options, split)
        if own or self._options.train:
            return own
        names = self._listing.sources(split, self._options.languages)
        return [f"{self._options.downloads}/{name}" for name in names]

    def _is_needed(self, number: int) -> bool:
        return number != DOWNLOAD or not (self._options.train or self._hand_made)

    def _is_selected(self, number: int) -> bool:
        return number in self._numbers and self._is_needed(number)

    def _will_run(self, number: int) -> bool:
        stage, verdict = self._stages[number], self._verdicts[number]
        return self._is_selected(number) and bool(reasons_to_run(stage, verdict, self._force))

    def _check_hand_made_text(self, typed: Collection[str]) -> None:
        if not self._hand_made:
            return
        data = self._options.data
        if any(split in typed for split in SPLITS):
            raise DoppioError(
                f"{data} already holds text that stage 1 did not write, and an import would "
                "overwrite it. Choose another --data folder, or leave out --train, --dev and "
                "--test to use that text."
            )
        for path in self._stages[IMPORT].outputs.values():
            if not Path(path).is_file():
                raise DoppioError(
                    f"{path} is missing. A hand-made data folder needs train, dev and test in both "
                    "languages. Add it, check --src and --tgt, or have the sets held out: "
                    f"--train {data}/train with another --data."
                )

    def _refuse_rebuilding_data(self) -> None:
        data = self._options.data_folder
        restored = False  # an earlier stage will write its outputs again, as they were
        for stage, verdict in zip(
            self._stages[IMPORT:TRAIN], self._verdicts[IMPORT:], strict=False
        ):
            changes = verdict.other_settings + ([] if restored else verdict.other_inputs)
            if changes and (user := model_resting_on(data, self._options.experiment)):
                raise DoppioError(
                    f"the model in {user} rests on {data.path}, which {stage} would rebuild "
                    f"({summarize(changes)}). Nothing was changed. Go back to the old values, or "
                    "name new folders with --data and --dir. To score that model on other text, "
                    "use doppio translate and doppio score."
                )
            restored = restored or bool(verdict.unfinished)

    def _check_earlier_stages(self) -> None:
        first = self._numbers[0]
        # Only the import reads the downloads.
        for stage in self._stages[DOWNLOAD if self._will_run(IMPORT) else IMPORT : first]:
            if self._is_needed(stage.number) and (reasons := self._verdicts[stage.number].reasons):
                raise DoppioError(
                    f"cannot start at stage {first}: {stage} is not up to date in {stage.root} "
                    f"({summarize(reasons)}). Leave --stage out to run whatever is needed."
                )
