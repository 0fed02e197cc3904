"""Every setting, with its type, default and meaning, grouped by the stage that reads it."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_core import PydanticKnownError

from doppio.config.codecs import CODECS
from doppio.config.tag_names import NO_TAG, TAG_PATTERN, tag_name
from doppio.errors import DoppioError

METRICS = ("bleu", "chrf", "chrf++", "ter")


class Group(BaseModel):
    """The base of every group of settings: frozen, strictly typed, and with no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class ImportSettings(Group):
    """What stage 1 holds out, which pairs it drops, and how it tags the corpora."""

    held_out: int = Field(1000, ge=1)  # pairs for dev, and for test, where none are given
    small_held_out: float = Field(0.1, gt=0, le=0.1)  # their share, of under 10 times as many
    clean_held_out: bool = True  # hold out no pair that is plainly faulty
    drop_empty: bool = True  # pairs with a blank side
    drop_duplicates: bool = True
    drop_overlap: bool = True  # training pairs whose source is in dev or test
    corpus_tags: list[str] = Field([])  # one for each source of --train

    @field_validator("corpus_tags")
    @classmethod
    def _are_words(cls, tags: list[str]) -> list[str]:
        names = [tag_name(tag) or NO_TAG for tag in tags]
        if not all(re.fullmatch(TAG_PATTERN, name) for name in names):
            expected = "a list of single words, as in [clean,crawl]"
            raise PydanticKnownError("literal_error", {"expected": expected})
        return names


class CleanSettings(Group):
    """Which pairs stages 2 and 3 drop, and how Chinese and Japanese are cut."""

    max_length: int = Field(200, ge=0)  # tokens on either side, before and after BPE; 0 keeps all
    max_length_ratio: float = Field(9.0, ge=0)  # of the sides' characters; 0 keeps all
    drop_wrong_script: bool = True
    drop_untranslated: bool = True  # the same sentence on both sides
    drop_wrong_language: bool = True  # a side that is plainly in another one
    max_dropped: float = Field(0.5, ge=0, le=1)  # a larger share of faulty pairs stops the run
    split_cjk: bool = True  # Chinese and Japanese by character, with no spaces between them

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if 0 < self.max_length < 8:
            raise ValueError(f"max_length must be 8 or more, or 0, not {self.max_length}")
        return self

    @property
    def longest_input(self) -> int:
        """The most pieces that a model reads at once. Longer lines are cut before translating."""
        return self.max_length or 1024


class VocabularySettings(Group):
    """Which codec stages 2 and 3 use, and the size of what it learns."""

    vocabulary: str = "bpe"  # the name of a codec
    bpe_merges: int = Field(8000, ge=0)
    vocabulary_size: int = Field(30000, ge=5)  # under vocabulary=word, subword or sentencepiece

    @field_validator("vocabulary", mode="before")
    @classmethod
    def _names_a_codec(cls, name: object) -> object:
        if not (isinstance(name, str) and name in CODECS):
            names = [each for each, entry in CODECS.items() if entry.is_learnt]
            *others, last = map(repr, names)
            raise PydanticKnownError(
                "literal_error", {"expected": f"{', '.join(others)} or {last}"}
            )
        return name


class ShardSettings(Group):
    """How stage 4 divides the training set."""

    shards: int = Field(0, ge=0)  # 0 makes one for each 50,000 pairs


class BodySettings(Group):
    """The settings that every body has. Each body's subclass adds its own."""

    model: str = "transformer"
    width: int = Field(512, ge=2, multiple_of=2)
    dropout: float = Field(0.1, ge=0, lt=1)
    tie_embeddings: bool = True  # one table for source, target and output
    scale_embeddings: bool = True  # by the square root of the width
    target_spaces: int = Field(0, ge=0)  # learnt vectors; a problem's own is added to its inputs
    initializer: Literal["glorot_uniform", "glorot_normal", "uniform", "orthogonal"] = (
        "glorot_uniform"
    )
    initializer_gain: float = Field(1.0, gt=0)


class ModalitySettings(Group):
    """How inputs and targets other than text enter and leave the body, and are augmented."""

    input_modality: str = ""  # such as image:default, for the inputs of that type
    target_modality: str = ""
    compress_steps: int = Field(0, ge=0)  # if set, a small image is halved on its way in
    audio_compression: int = Field(0, ge=0, le=12)  # halvings of the time before the last one
    output: Literal["plain", "sigmoid"] = "plain"  # of an identity modality
    # These change only the inputs of training.
    input_dropout: float = Field(0.0, ge=0, lt=1)  # of symbols or numbers
    image_shift: int = Field(0, ge=0)  # most pixels, along each axis
    image_mirror: bool = False
    image_warp: float = Field(0.0, ge=0, lt=0.5)  # the most scaling and shear, as a share
    time_mask: float = Field(0.0, ge=0, le=0.5)  # the most that each of two masks hides
    frequency_mask: float = Field(0.0, ge=0, le=0.5)


class TrainSettings(Group):
    """The batches, the loss, the optimiser and the schedule of its rate."""

    seed: int = Field(1, ge=0, lt=2**31)
    batch_tokens: int = Field(2048, ge=1)  # real target tokens in one update
    tight_batches: bool = False  # group by the lengths of both sides, and not of the longer alone
    loss: str = "cross_entropy"  # or a plugin's; see config/parts.py
    bpe_dropout: float = Field(0.0, ge=0, lt=1)  # the chance that a merge is skipped in training
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    r_drop: float = Field(0.0, ge=0)  # how hard two passes with other dropout are made to agree
    softmax_sample: float = Field(1.0, gt=0, le=1)  # of the pieces that no training target has
    optimizer: Literal["adam", "muon"] = "muon"
    adam_rate: float = Field(0.003, gt=0)  # for all weights under optimizer=adam
    relative_rate: bool = False  # Adam's rate is a share of the size that each tensor starts with
    muon_rate: float = Field(0.01, gt=0)  # for the layers' matrices under optimizer=muon
    muon_adam_rate: float = Field(0.005, gt=0)  # for the other weights under optimizer=muon
    muon_weight_decay: float = Field(0.05, ge=0)
    embedding_decay: float = Field(0.0, ge=0)  # weight decay of the tables, which Adam trains
    clip_norm: float = Field(1.0, ge=0)  # of the whole gradient; 0 does not clip
    warmup_steps: int = Field(50, ge=0)
    dropout_warmup_epochs: float = Field(0.0, ge=0)  # over which every dropout rises from zero
    decay_fraction: float = Field(0.6, ge=0, le=0.8)  # the last share of the budget


class MixSettings(Group):
    """The share of batches that each corpus gets.

    An added corpus gets its weight in batches for each batch of --train.
    """

    corpus_weights: list[Annotated[float, Field(gt=0)]] = Field([])  # of --train's sources
    mix_weight: Annotated[float, Field(gt=0)] | Literal["auto"] = "auto"
    synthetic_weight: Annotated[float, Field(gt=0)] | Literal["auto"] = "auto"
    pair_temperature: float = Field(3.0, ge=1)  # a pair's weight is that root of its size
    pair_weights: list[Annotated[int, Field(ge=1)]] = Field([])  # in place of those

    def check_pairs(self, count: int) -> None:
        """Raise `DoppioError` if `pair_weights` is set, but not for `count` language pairs."""
        if len(self.pair_weights) not in (0, count):
            raise DoppioError(
                f"pair_weights has {len(self.pair_weights)} number(s), and there are {count} "
                "language pair(s). Give one for each, in their order."
            )


class FineTuneSettings(Group):
    """What a run keeps of the model that it starts from. Without --init they do nothing."""

    rehearse: bool = False  # without --mix, mix in that model's training data if it is at hand
    freeze_embeddings: bool = False  # of the pieces that it has; added ones are trained
    # Its share of the final weights. auto is small if a corpus was mixed in, and else large.
    start_share: Annotated[float, Field(ge=0, lt=1)] | Literal["auto"] = 0.0
    compare_start: bool = False  # score it too, and keep it if training has not beaten it


class Budget(Group):
    """When training ends, and how it is validated.

    The first limit that is reached ends it, and 0 is no limit.
    """

    max_steps: int = Field(0, ge=0)
    max_epochs: int = Field(0, ge=0)
    max_minutes: float = Field(0.0, ge=0)
    min_steps: int = Field(0, ge=0)  # stretches max_epochs, where an epoch is very few steps
    patience: int = Field(0, ge=0)  # validations in a row with no new best
    dev_metric: Literal["bleu", "chrf", "loss"] = "bleu"  # says which checkpoint is the best
    dev_lines: int = Field(100, ge=1)  # most lines translated at each validation

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.max_steps or self.max_epochs or self.max_minutes):
            raise ValueError("training needs a limit: set max_steps, max_epochs or max_minutes")
        return self


class RunSettings(Group):
    """How training runs. These may change when a run is resumed."""

    checkpoint_steps: int = Field(1000, ge=1)  # validation runs at each of these too
    checkpoint_seconds: float = Field(600.0, gt=0)  # extra checkpoints, only for resuming
    keep_checkpoints: int = Field(20, ge=1)  # the best is kept as well
    report_steps: int = Field(50, ge=1)
    # Most on one device at a time. 0 is all that fit; auto is that on a GPU, and 4200 on a CPU.
    micro_batch_tokens: Annotated[int, Field(ge=0)] | Literal["auto"] = 0
    cpu_replicas: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"  # that share a batch
    worker_timeout_seconds: float = Field(600.0, gt=0)  # for another worker to start or answer
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    xla: bool | Literal["auto"] = "auto"


class ExportSettings(Group):
    """What stage 6 puts into the model folder."""

    average_checkpoints: int = Field(5, ge=1)  # at most; from the last fifth of training
    ct2_export: Literal["both", "float32", "int8", "none"] = "both"  # the copies for CTranslate2
    shortlist: bool = False  # learn one from the training data


class DecodeSettings(Group):
    """The search's settings, which a model folder stores as its defaults."""

    beam: int = Field(4, ge=1)  # 1 is greedy
    alpha: float = Field(1.0, ge=0)  # of the length penalty ((5 + n) / 6) ** alpha


class TagSettings(Group):
    """Which corpus tag stage 7 gives the test set."""

    decode_tag: Annotated[str, AfterValidator(tag_name)] = ""  # the model's default


class ScoreSettings(Group):
    """What stage 8 measures beside BLEU and chrF."""

    metrics: list[str] = Field([])  # chrf++, ter, or the path of a program

    @field_validator("metrics")
    @classmethod
    def _names_metrics(cls, names: list[str]) -> list[str]:
        if any("/" not in name and name.lower() not in METRICS for name in names):
            expected = f"a list of {', '.join(METRICS)} and programs, as in [ter,local/comet.sh]"
            raise PydanticKnownError("literal_error", {"expected": expected})
        return [name if "/" in name else name.lower() for name in names]


class EngineSettings(Group):
    """Which engine translates, and how.

    These are never stored in a model folder, since they depend on where it runs.
    """

    engine: Literal["auto", "tf", "ct2"] = "auto"
    int8: bool = False
    shortlist: bool = False  # use the one that stage 6 has learnt

    @property
    def options(self) -> list[str]:
        """The names of those that are on, among the options that only CTranslate2 has."""
        return [name for name in ("int8", "shortlist") if getattr(self, name)]

    @model_validator(mode="after")
    def _has_its_options(self) -> Self:
        if self.engine == "tf" and self.options:
            raise ValueError(f"{self.options[0]} needs the engine ct2 or auto, not tf")
        return self
