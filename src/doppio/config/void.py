"""Knows which settings cannot take effect beside the others. Pipelines know it for their data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from doppio.config.codecs import CODECS

FlatSettings = Mapping[str, Any]  # all of a run's settings, as `Settings.flat` gives them
Reasons = Iterator[tuple[str, str]]  # keys between spaces, and why they have no effect

_ASKING_FOR_NOTHING: tuple[Any, ...] = (0, "", [], "auto", "none", "plain")


def is_dropout(key: str) -> bool:
    """Say whether a key is one of the model's dropouts."""
    return key.endswith("dropout") and key != "bpe_dropout"


def asks_for_nothing(value: Any) -> bool:
    """Say whether a value only turns something off, and so holds even where nothing reads it."""
    return value in _ASKING_FOR_NOTHING


def void_beside_others(values: FlatSettings) -> dict[str, str]:
    """Return why each key has no effect, for those that other settings leave unread."""
    return reasons_by_key(values, _of_vocabulary(values), _of_body(values), _of_training(values))


def reasons_by_key(values: FlatSettings, *groups: Reasons) -> dict[str, str]:
    """Return the reason for each key that the run has. A later reason replaces an earlier one."""
    reasons = (reason for group in groups for reason in group)
    return {key: why for keys, why in reasons for key in keys.split() if key in values}


def _of_vocabulary(values: FlatSettings) -> Reasons:
    if (name := values.get("vocabulary")) is None:
        return
    if name != "bpe":
        yield "bpe_dropout", f"vocabulary={name} has no merges"
    own = CODECS[name].size_setting
    why = f"takes its size from {own}" if own else "has no size"
    for key in {entry.size_setting for entry in CODECS.values()} - {own}:
        yield key, f"vocabulary={name} {why}"


def _of_body(values: FlatSettings) -> Reasons:
    if kind := values.get("feed_forward_kind"):
        if kind != "parameter_attention":
            why = "only feed_forward_kind=parameter_attention reads it; attention has key_width"
            yield "parameter_key_width parameter_value_width", why + " and value_width"
        else:
            yield "activation_dropout", f"feed_forward_kind={kind} reads attention_dropout"
            yield "activation feed_forward_gate", f"feed_forward_kind={kind} has only a softmax"
        if kind == "none":
            keys = "feed_forward feed_forward_gate feed_forward_bias activation activation_dropout"
            yield keys, "feed_forward_kind=none has no such layer"
    if values["model"] == "transformer":
        if values["positions"] != "sinusoids":
            yield "sinusoid_spacing sinusoid_offset", "only positions=sinusoids reads it"
        if values["positions"] != "relative":
            yield "relative_buckets relative_distance", "only positions=relative reads it"
        if not values["tie_embeddings"]:
            yield "tie_output", "tie_embeddings=false ties no table"
    if values["model"] == "slice_net" and values["attention"] != "multi_head":
        yield "heads attention_dropout", "only attention=multi_head reads it"
    if values["model"] == "mlp" and not values["layers"]:
        yield "dropout", "layers=0 leaves no hidden layer; the inputs have input_dropout"
    if values.get("expert_layers") == []:
        yield "experts sub_experts balance_loss expert_feed_forward", "expert_layers names none"


def _of_training(values: FlatSettings) -> Reasons:
    if values["optimizer"] == "muon":
        yield "adam_rate", "only optimizer=adam reads it; Muon has muon_rate and muon_adam_rate"
    else:
        why = "only optimizer=muon reads it; Adam has adam_rate"
        yield "muon_rate muon_adam_rate muon_weight_decay", why
    if not any(value for key, value in values.items() if is_dropout(key)):
        yield "dropout_warmup_epochs r_drop", "it needs a dropout above 0"
    if values.get("freeze_embeddings"):
        yield "embedding_decay", "freeze_embeddings=true keeps the tables as they are"
    if values["loss"] != "cross_entropy":
        yield "softmax_sample", "a loss of your own gets the whole softmax"
    if not values["max_epochs"]:
        yield "min_steps", "it only stretches max_epochs, which is 0; the steps are max_steps"
    validations = math.ceil(values["max_steps"] / values["checkpoint_steps"])
    if 0 < validations <= values["patience"]:
        why = f"max_steps leaves only {validations} validation(s); lower checkpoint_steps"
        yield "patience", why
    if values["xla"] is True:
        yield "cpu_replicas", "xla=true compiles one step for all the cores"
    if values["beam"] == 1:
        yield "alpha", "beam=1 is greedy, and has no length penalty; raise beam"
