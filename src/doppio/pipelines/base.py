"""The `Pipeline` interface, and how a run finds its own."""

from __future__ import annotations

import logging
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from doppio.config.pipelines import PipelineEntry, choose_pipeline
from doppio.config.settings import Settings
from doppio.errors import DoppioError
from doppio.experiment.layout import DataFolder, ExperimentFolder, SplitFolder

if TYPE_CHECKING:
    from doppio.config.void import FlatSettings
    from doppio.experiment.options import Options
    from doppio.export.average import AveragedModel
    from doppio.fetch.listing import CorpusListing
    from doppio.io.parts import Part
    from doppio.pipelines.run import RecipeRun
    from doppio.records.manifest import Manifest
    from doppio.train.device import Placement
    from doppio.train.setup import PruningCallback

log = logging.getLogger(__name__)


class Pipeline(ABC):
    """A way from users' files to a scored model.

    The planner, the shared steps and tuning call these methods, and never ask what the data is.
    Stages 1 to 3, 7 and 8 really differ, so each pipeline has steps of its own for them, which
    its `RecipeRun` describes. Every run.sh imports its pipeline, so a method imports whatever is
    slow to load.
    """

    lacks_options: ClassVar[tuple[str, ...]]  # those that only other recipes have

    # Planning. `given` are the options on the command line, parsed; `listing` is the recipe's own.

    @abstractmethod
    def parse_sources(
        self, text: str, caller: Path, listing: CorpusListing
    ) -> list[tuple[str, Path]]:
        """Split the value of --train or the like. Each path has its `NAME=` prefix, or ""."""

    @abstractmethod
    def default_options(
        self,
        given: Mapping[str, Any],
        saved: Mapping[str, Any],
        of_recipe: Mapping[str, str],
        listing: CorpusListing,
    ) -> dict[str, Any]:
        """Return `src`, `tgt`, `config` and any other option for a run that names none.

        Args:
            saved: the options of the folders that `given` names.
            of_recipe: the defaults that run.sh states.
        """

    @abstractmethod
    def folder_name(self, options: Mapping[str, Any], listing: CorpusListing) -> list[str]:
        """Return the words that name the data and experiment folders, unless those are given."""

    @abstractmethod
    def interpret(self, given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """Return `given` as it is to be saved, now that all `options` are known."""

    @abstractmethod
    def owns(self, saved: Mapping[str, Any]) -> bool:
        """Return whether a folder with these saved options was made by this pipeline."""

    @abstractmethod
    def open_run(self, options: Options, listing: CorpusListing) -> RecipeRun:
        """Load and check a run's settings, and return its description."""

    # Stages 4 to 6

    @abstractmethod
    def write_shards(self, data: DataFolder, settings: Settings, part: Part) -> None:
        """Write one array task's share of the shards."""

    @abstractmethod
    def write_manifest(self, data: DataFolder, settings: Settings) -> None:
        """List the shards, once all are written."""

    def prepare_runtime(self, settings: Settings) -> None:  # noqa: B027 (it is optional)
        """Set up what must be chosen before training imports TensorFlow."""

    @abstractmethod
    def train(
        self,
        data: DataFolder,
        experiment: ExperimentFolder,
        settings: Settings,
        placement: Placement,
        pruner: PruningCallback | None = None,
    ) -> None:
        """Give the one training loop its data and its validator, and run it as one worker."""

    def export(self, data: DataFolder, experiment: ExperimentFolder, settings: Settings) -> None:
        """Average the last checkpoints into the experiment's model folder."""
        from doppio.experiment.training_record import finished_record
        from doppio.export.average import average_checkpoints
        from doppio.records.manifest import Manifest

        (record, ending), manifest = finished_record(experiment), Manifest.load(data.manifest)
        if manifest.digest != record.data_digest:
            raise DoppioError(
                f"{data.path} is not the data that {experiment.path} was trained on. Check --data."
            )
        model = average_checkpoints(experiment, record, ending, settings.export.average_checkpoints)
        self.save_model(model, data, manifest, experiment, settings)
        steps = ", ".join(map(str, model.steps))
        log.info("%s was made from the average of step(s) %s", experiment.model, steps)

    @abstractmethod
    def save_model(
        self,
        model: AveragedModel,
        data: DataFolder,
        manifest: Manifest,
        experiment: ExperimentFolder,
        settings: Settings,
    ) -> None:
        """Write the experiment's model folder, with its assets from the data folder."""

    # Tuning

    @abstractmethod
    def void_settings(self, values: FlatSettings, manifest: Manifest) -> dict[str, str]:
        """Return why each key has no effect, for those that these shards leave unread."""

    @abstractmethod
    def dev_overlaps(
        self, data: DataFolder, settings: Settings
    ) -> Iterator[tuple[SplitFolder, int, int]]:
        """Yield each dev set that is at hand, how much of it training has seen, and its size."""


def pipeline_of(settings: Settings) -> Pipeline:
    """Return the pipeline that these settings are for."""
    return _load(settings.pipeline)


def pipeline_of_listing(listing: CorpusListing) -> Pipeline:
    """Return the pipeline of the recipe that has this as its `local/corpus.yaml`."""
    tasks = {"tasks": ",".join(listing.tasks)} if listing.tasks else {}
    return _load(choose_pipeline(listing.settings | tasks))


def _load(entry: PipelineEntry) -> Pipeline:
    pipeline: Pipeline = pkgutil.resolve_name(entry.implementation)()
    return pipeline
