"""Bodies and modalities by name. Built-in classes are only named here, to spare TensorFlow."""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, overload

from doppio.body_settings import attentive, convolutional, recurrent
from doppio.errors import DoppioError
from doppio.plugins import load_plugins
from doppio.schema import BodySettings, TransformerSettings

BodyClass = TypeVar("BodyClass", bound=type)
Inputs = Literal["needed", "optional", "none"]


@dataclass(frozen=True)
class BodyEntry:
    settings: type[BodySettings]
    implementation: str | type
    inputs: Inputs = "needed"

    def load(self) -> Any:
        named = self.implementation
        return pkgutil.resolve_name(named) if isinstance(named, str) else named


def _in_bodies(settings: type[BodySettings], place: str, inputs: Inputs = "needed") -> BodyEntry:
    return BodyEntry(settings, f"doppio.models.bodies.{place}", inputs)


_BODIES = {
    # Attention and recurrence
    "transformer": BodyEntry(
        TransformerSettings, "doppio.models.transformer:TransformerBody", "optional"
    ),
    "attention_lm": _in_bodies(attentive.AttentionLmSettings, "attention_lm:AttentionLm", "none"),
    "attention_lm_moe": _in_bodies(
        attentive.AttentionLmMoeSettings, "attention_lm_moe:AttentionLmMoe", "none"
    ),
    "baseline_lstm_seq2seq": _in_bodies(recurrent.LstmSettings, "lstm_seq2seq:LstmSeq2Seq"),
    "baseline_lstm_seq2seq_attention": _in_bodies(
        recurrent.LstmAttentionSettings, "lstm_seq2seq_attention:LstmSeq2SeqAttention"
    ),
    "multi_model": _in_bodies(attentive.MultiModelSettings, "multi_model:MultiModel"),
    # Convolution
    "blue_net": _in_bodies(convolutional.BlueNetSettings, "blue_net:BlueNet"),
    "byte_net": _in_bodies(convolutional.ByteNetSettings, "byte_net:ByteNet"),
    "diagonal_neural_gpu": _in_bodies(
        convolutional.NeuralGpuSettings, "diagonal_neural_gpu:DiagonalNeuralGpu"
    ),
    "neural_gpu": _in_bodies(convolutional.NeuralGpuSettings, "neural_gpu:NeuralGpu"),
    "slice_net": _in_bodies(convolutional.SliceNetSettings, "slice_net:SliceNet"),
    "xception": _in_bodies(convolutional.XceptionSettings, "xception:Xception"),
}
MODALITIES = {
    "symbol": "doppio.models.symbols:SymbolModality",
}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z0-9])", "_", name).lower()


def body_names() -> list[str]:
    load_plugins()
    return sorted(_BODIES)


def find_body(name: str, place: str = "") -> BodyEntry:
    if name not in _BODIES and name not in body_names():
        raise DoppioError(
            f"{place}unknown model {name!r}. Choose from: {', '.join(body_names())}; "
            "docs/extending.md shows how to add one."
        )
    return _BODIES[name]


def refuse_unfit_inputs(model: str, has_inputs: bool) -> None:
    """`has_inputs` is of the problem."""
    inputs = find_body(model).inputs
    if inputs == "needed" and not has_inputs:
        raise DoppioError(
            f"the model {model} needs inputs, and a language-model problem has none. "
            "Use the model attention_lm or transformer."
        )
    if inputs == "none" and has_inputs:
        raise DoppioError(
            f"the model {model} is a language model, and would ignore this problem's inputs. Use "
            "a model that reads them, such as transformer, or a problem that has none."
        )


@overload
def register_model(name: BodyClass) -> BodyClass: ...
@overload
def register_model(name: str = "") -> Callable[[BodyClass], BodyClass]: ...
def register_model(name: Any = "") -> Any:
    """Decorate a subclass of `Body`. Without a name, its own is taken, in snake case."""

    def register(kind: Any, name: str) -> Any:
        if not hasattr(kind, "Settings") or not issubclass(kind.Settings, BodySettings):
            raise DoppioError(
                f"{kind.__name__} must subclass doppio.models.Body, and any Settings in it "
                "doppio.models.BodySettings. See docs/extending.md."
            )
        name = name or snake_case(kind.__name__)
        if name in _BODIES:
            raise DoppioError(f"there is a model {name!r} already. Register yours by another name.")
        _BODIES[name] = BodyEntry(
            kind.Settings, kind, "optional" if kind.can_lack_inputs else "needed"
        )
        return kind

    return (lambda kind: register(kind, name)) if isinstance(name, str) else register(name, "")
