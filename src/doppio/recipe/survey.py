"""How each stage of an experiment stands. It only looks, for a run, a dry run and `status`."""

from __future__ import annotations

from pathlib import Path

from doppio.corpus.fetch.listing import CorpusListing
from doppio.corpus.sources import Source, find_sources
from doppio.errors import DoppioError
from doppio.jobs.stamps import Stamp, hashes_in
from doppio.layout import SPLITS
from doppio.recipe.data_users import user_of
from doppio.recipe.options import Options
from doppio.recipe.stages import DOWNLOAD, IMPORT, TEST_FILES, TEST_SET, describe_stages

_FIRST_BILINGUAL_KINDS = (".po", ".mo", ".zip", ".whl")


class Survey:
    def __init__(self, options: Options, listing: CorpusListing) -> None:
        self.options, self.listing = options, listing
        self.settings = options.load_settings()
        self._hashes = {
            root: hashes_in(root) for root in (str(Path(options.data)), str(Path(options.dir)))
        }
        self.source_faults: dict[str, DoppioError] = {}
        self._sources: dict[str, list[Source]] = {}
        reading = options.new_reading()
        for split in SPLITS:
            try:
                self._sources[split] = find_sources(map(Path, getattr(options, split)), reading)
            except DoppioError as error:
                self.source_faults[split] = error

        self.has_own_test = False
        self._describe()
        if (
            self.verdicts[IMPORT].other_inputs
            and "format" not in self.stamps[IMPORT].saved["settings"]
        ):
            self._look_as_format_1_did()
        if self._test_comes_too_late():
            self.has_own_test = True
            self._describe()
        self.is_hand_made = bool(self.verdicts[IMPORT].hand_made) and not self.stamps[IMPORT].exists

    def is_needed(self, number: int) -> bool:
        return number != DOWNLOAD or not (self.options.train or self.is_hand_made)

    def save_hashes(self) -> None:
        for hashes in self._hashes.values():
            hashes.save()

    def _describe(self) -> None:
        files = {
            split: [Path(path) for source in sources for path in source.files]
            for split, sources in self._sources.items()
        }
        self.stages = describe_stages(
            self.options, self.settings, self.listing, files, self.has_own_test
        )
        self.stamps = [Stamp(stage, self._hashes[stage.root]) for stage in self.stages]
        self.verdicts = [stamp.check() for stamp in self.stamps]

    def _look_as_format_1_did(self) -> None:
        """It passed over a folder's tables and XML, so those are no change to what it imported."""
        everything = self._sources
        self._sources = {
            split: [
                s
                for s in sources
                if s.is_named or s.files[1:] or s.files[0].suffix in _FIRST_BILINGUAL_KINDS
            ]
            for split, sources in everything.items()
        }
        self._describe()
        if self.verdicts[IMPORT].reasons:
            self._sources = everything
            self._describe()

    def _test_comes_too_late(self) -> bool:
        """Importing it would change the training data, or the test set of another experiment."""
        options, verdict = self.options, self.verdicts[IMPORT]
        if not options.test:
            return False
        if "test" in self.source_faults:  # it has moved, so it stays where it was imported
            return options.experiment.own_test.path.is_dir()
        is_new = TEST_SET in verdict.other_settings or TEST_FILES in verdict.other_inputs
        is_new = is_new or not self.stamps[IMPORT].exists  # hand-made text
        return (
            is_new
            and bool(self.stamps[IMPORT].exists or verdict.hand_made)
            and user_of(options.data_folder, options.experiment) is not None
        )
