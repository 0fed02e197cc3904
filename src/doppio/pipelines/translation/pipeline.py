"""The translation pipeline."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doppio.config.bodies.transformer import is_narrow_transformer
from doppio.config.codecs import CODECS
from doppio.config.registry import refuse_unfit_inputs
from doppio.config.settings import Settings, read_yaml
from doppio.config.void import FlatSettings
from doppio.corpus.sources import is_in_use, split_sources
from doppio.corpus.subcorpora import ADDED, pairs_among, subcorpora_of
from doppio.errors import DoppioError
from doppio.experiment.layout import DataFolder, ExperimentFolder, SplitFolder
from doppio.experiment.options import Options, read_options
from doppio.export.ct2_model import why_body_is_inexpressible
from doppio.export.origins import Origin
from doppio.export.starting_model import (
    checked_starting_model,
    inherited_settings,
    overflows_float16,
)
from doppio.export.translator_folder import TranslatorFolder
from doppio.fetch.listing import CorpusListing, local_copy
from doppio.fetch.source_table import with_sources
from doppio.io.lines import count_lines
from doppio.io.parts import Part
from doppio.languages.pairs import Languages, language_pairs
from doppio.pipelines.base import Pipeline
from doppio.pipelines.run import corpus_name, load_run_settings
from doppio.pipelines.translation.added_sources import training_text_of
from doppio.pipelines.translation.rehearsal import with_rehearsal
from doppio.pipelines.translation.run import TranslationRun, aid_files, read_context
from doppio.pipelines.translation.start import (
    FINE_TUNING_PRESETS,
    defaults_for,
    open_start,
    preset_for,
    typed_init,
    with_revision,
)
from doppio.pipelines.translation.void import void_on_corpora
from doppio.records.manifest import Manifest
from doppio.runtime.memory_limits import allow_few_kernels
from doppio.text.lang import Lang
from doppio.text.tokens import BYTES

if TYPE_CHECKING:
    from doppio.export.average import AveragedModel
    from doppio.train.device import Placement
    from doppio.train.setup import PruningCallback

_FOR_ONE_PAIR = re.compile(r"([A-Za-z][\w@]*-[\w@-]+=)(.+)", re.DOTALL)


class TranslationPipeline(Pipeline):
    """Trains a translator on sentence pairs, of one or more language pairs."""

    lacks_options = ("corpus",)

    def parse_sources(
        self, text: str, caller: Path, listing: CorpusListing
    ) -> list[tuple[str, Path]]:
        found = []
        for path in split_sources(text, caller):
            if (named := _FOR_ONE_PAIR.fullmatch(str(path))) and not is_in_use(caller / path):
                found.append((named[1], Path(expanduser(named[2]))))  # noqa: PTH111 (pathlib's can raise)
            else:
                found.append(("", path))
        return found

    def default_options(
        self,
        given: Mapping[str, Any],
        saved: Mapping[str, Any],
        of_recipe: Mapping[str, str],
        listing: CorpusListing,
    ) -> dict[str, Any]:
        defaults = dict(of_recipe)
        if "init" in given:
            return defaults | defaults_for(given, saved)
        if saved.get("init"):
            return defaults | {"config": preset_for(saved)}
        if "init" in defaults:  # the recipe's own, which goes with the recipe's languages
            return defaults | defaults_for({**defaults, **given}, saved)
        return defaults

    def folder_name(self, options: Mapping[str, Any], listing: CorpusListing) -> list[str]:
        pairs = language_pairs(options["src"], options["tgt"])
        source = next(iter(options.get("train", [])), "")
        if len(pairs) > 1:
            source = source.split("=", 1)[-1]
        added = [role for role in ADDED if options.get(role)]
        if options.get("init") and options["config"] not in FINE_TUNING_PRESETS:
            added.insert(0, "init")
        corpus = corpus_name(options, source, listing.name)
        return [corpus, *map(str, pairs), Path(options["config"]).stem, *added]

    def interpret(self, given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        meant = dict(given)
        if "init" in given:
            meant |= typed_init(given["init"], DataFolder(Path(options["data"])))
        if given.get("memory") or given.get("glossary"):
            pair = language_pairs(options["src"], options["tgt"])[0]
            aid_files(given.get("memory", []), given.get("glossary", ""), pair)  # before training
        if "mix" in given:
            meant["rehearses"] = False
        for role in given.keys() & {*ADDED}:
            pairs = language_pairs(options["src"], options["tgt"])
            meant[role] = training_text_of(given[role], pairs)
        return meant

    def owns(self, saved: Mapping[str, Any]) -> bool:
        return bool(saved.get("src"))

    def open_run(self, options: Options, listing: CorpusListing) -> TranslationRun:
        fixed: dict[str, Any] = {}
        free: dict[str, Any] = {}
        options, start = with_revision(options), None
        if options.init:
            if Path(options.init).resolve() == options.experiment.model.resolve():
                raise DoppioError(
                    f"the new model would replace {options.init}. Name another --dir."
                )
            start = open_start(options)
            fixed, free = inherited_settings(start, options.init, options.set)
        of_recipe = dict(listing.settings)
        for key in ("corpus_weights", "corpus_tags") if options.train else ():
            of_recipe.pop(key, None)  # it is for the listing's own sources
        settings = load_run_settings(options, of_recipe, free, options.set | fixed)
        if start:
            _refuse_float16(start, settings)
        elif not CODECS[name := settings.vocabulary.vocabulary].is_learnt:
            raise DoppioError(
                f"vocabulary={name} comes only with a model that was trained elsewhere. Name one "
                "with --init, or use vocabulary=bpe."
            )
        else:
            settings = _sized_like_bpe(settings, options)
        settings.mixing.check_pairs(len(options.pairs))
        refuse_unfit_inputs(settings.body.model, has_inputs=True)
        asked = settings.engine.options
        if not asked and settings.engine.engine == "ct2":
            asked = ["engine=ct2"]
        if asked and (reason := why_body_is_inexpressible(settings.body)):
            raise DoppioError(f"{reason}. Do without {' and '.join(asked)}.")
        options = with_rehearsal(options, settings.fine_tuning.rehearse)
        options = replace(options, checksums=_checksums_in_table(options, listing))
        read_context(options)  # a wrong flag is no fault of a source, and is refused here
        return TranslationRun(options, settings, listing, start)

    def write_shards(self, data: DataFolder, settings: Settings, part: Part) -> None:
        from doppio.pipelines.translation.shards import shard_content
        from doppio.prepare.sharding import write_shards

        write_shards(shard_content(data), settings.sharding, part)

    def write_manifest(self, data: DataFolder, settings: Settings) -> None:
        from doppio.pipelines.translation.shards import shard_content
        from doppio.prepare.sharding import write_manifest

        write_manifest(shard_content(data), settings.sharding)

    def prepare_runtime(self, settings: Settings) -> None:
        if is_narrow_transformer(settings.body):
            allow_few_kernels()

    def train(
        self,
        data: DataFolder,
        experiment: ExperimentFolder,
        settings: Settings,
        placement: Placement,
        pruner: PruningCallback | None = None,
    ) -> None:
        from doppio.pipelines.translation.training import training_setup
        from doppio.train.checkpoints import DivergedError
        from doppio.train.device import choose_device
        from doppio.train.job import train

        manifest = Manifest.load(data.manifest)
        device = choose_device(settings.running, placement, settings.body)
        if manifest.init_digest and device.precision == "float16":
            start = TranslatorFolder.open(data.starting_model)
            _refuse_float16(start, settings)
            if overflows_float16(start):  # which `auto` chose for an older card
                device = replace(device, precision="float32")
        setup = training_setup(data, experiment, settings, device, placement)
        try:
            train(replace(setup, pruner=pruner), settings, manifest.digest)
        except DivergedError as error:
            if placement.is_chief:
                from doppio.report.page import report_divergence

                lang, cause = Lang.load(data.lang), str(error).partition(". ")[0]
                report_divergence(data, experiment, Languages(lang.src, lang.tgt), settings, cause)
            raise

    def save_model(
        self,
        model: AveragedModel,
        data: DataFolder,
        manifest: Manifest,
        experiment: ExperimentFolder,
        settings: Settings,
    ) -> None:
        from doppio.pipelines.translation.shards import lang_of, shortlist_of

        lang = lang_of(data, manifest)
        final = TranslatorFolder(
            body=model.settings.body,
            decoding=settings.decoding,
            weights=lambda: model.weights,
            averaged_steps=model.steps,
            problem=manifest.problem,
            lang=lang,
            origins=_teachers_of(data),
        )
        blend = None
        if manifest.init_digest:
            from doppio.pipelines.translation.blending import choose_blend

            start = checked_starting_model(data.starting_model, manifest.init_digest)
            final = replace(final, origins=[*dict.fromkeys([*start.origins, *final.origins])])
            final, blend = choose_blend(start, final, data, settings)
        shortlist = shortlist_of(data, lang, final.problem) if settings.export.shortlist else None
        final.save(experiment.model, settings.export.ct2_export, shortlist)
        if blend:
            blend.save(experiment)
        else:
            experiment.blend.unlink(missing_ok=True)

    def void_settings(self, values: FlatSettings, manifest: Manifest) -> dict[str, str]:
        return void_on_corpora(values, manifest.subcorpora)

    def dev_overlaps(
        self, data: DataFolder, settings: Settings
    ) -> Iterator[tuple[SplitFolder, int, int]]:
        from doppio.score.trained_lines import find_trained_lines

        lang = Lang.load(data.lang)
        for each in pairs_among(subcorpora_of(data, Languages(lang.src, lang.tgt))):
            dev, pair = each.folder(data).split("dev"), each.languages
            if dev.text(pair.src).is_file() and dev.text(pair.tgt).is_file():
                yield dev, len(find_trained_lines(dev, data, pair)), count_lines(dev.text(pair.src))


def _sized_like_bpe(settings: Settings, options: Options) -> Settings:
    """Give a vocabulary the size that the preset chose for BPE, unless it has one of its own.

    The default size would be far too large for the corpus that a small preset is meant for.
    """
    own, key = settings.vocabulary, "vocabulary_size"
    if not CODECS[own.vocabulary].follows_merges or key in options.set:
        return settings
    preset = read_yaml(options.settings_file)[0]
    is_stated = key in preset and preset.get("vocabulary") == own.vocabulary
    if is_stated or own.vocabulary_size != settings.defaults()[key]:
        return settings
    return replace(settings, vocabulary=own.model_copy(update={key: own.bpe_merges + len(BYTES)}))


def _teachers_of(data: DataFolder) -> list[Origin]:
    """Return the published models that wrote some of the training text. Their terms may apply."""
    from doppio.prepare.synthetic import origins_behind

    saved = read_options(data.options)
    entries = (entry for role in ("train", *ADDED) for entry in saved.get(role, ()))
    return [*dict.fromkeys(origins_behind(map(Path, entries)))]


def _refuse_float16(start: TranslatorFolder, settings: Settings) -> None:
    if settings.running.precision == "float16" and overflows_float16(start):
        raise DoppioError(
            f"{start.origins[0].name} cannot be trained with precision=float16: its activations "
            "pass that type's range, and the loss becomes NaN. Use auto, bfloat16 or float32."
        )


def _checksums_in_table(options: Options, listing: CorpusListing) -> dict[str, str]:
    """Return what the table of --sources says of each download, or said when it was last read."""
    if options.train or not options.sources:
        return {}
    wanted, table = listing.downloads_for(*options.pairs), Path(options.sources)
    try:
        return {file.name: file.checksum or "" for file in with_sources(wanted, table)}
    except DoppioError:  # the table may have gone, or serve another corpus by now
        copies = (local_copy(file, Path(options.downloads)) for file in wanted)
        if options.checksums and (not table.exists() or all(map(Path.exists, copies))):
            return options.checksums
        raise
