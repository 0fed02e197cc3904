"""Release 1.0.12's sets for the bodies other than the Transformer, as changes to `basic_1`."""

from __future__ import annotations

from typing import Any

CHANGES: dict[str, dict[str, Any]] = {}

# Attention and recurrence
CHANGES["attention_lm_base"] = {
    "attention_dropout": 0.0,
    "attention_key_channels": 0,
    "attention_value_channels": 0,
    "batch_size": 8192,
    "clip_grad_norm": 0.0,
    "dropout": 0.0,
    "filter_size": 4096,
    "hidden_size": 1024,
    "initializer": "uniform_unit_scaling",
    "initializer_gain": 1.0,
    "label_smoothing": 0.0,
    "learning_rate_decay_scheme": "noam",
    "learning_rate_warmup_steps": 1000,
    "max_length": 256,
    "num_heads": 8,
    "num_hidden_layers": 6,
    "optimizer_adam_beta1": 0.9,
    "optimizer_adam_beta2": 0.98,
    "optimizer_adam_epsilon": 1e-09,
    "pos": "timing",
    "relu_dropout": 0.0,
    "residual_dropout": 0.1,
    "weight_decay": 0.0,
}
CHANGES["attention_lm_moe_base"] = CHANGES["attention_lm_base"] | {
    "filter_size": 2948,
    "moe_hidden_size": 2048,
    "moe_layers": "2",
    "moe_loss_coef": 0.01,
    "moe_n1": 64,
    "moe_n2": 0,
    "num_hidden_layers": 4,
}
CHANGES["attention_lm_moe_large"] = CHANGES["attention_lm_moe_base"] | {
    "filter_size": 4096,
    "moe_hidden_size": 4096,
    "moe_layers": "3",
    "moe_n1": 128,
    "num_heads": 16,
    "num_hidden_layers": 5,
    "residual_dropout": 0.2,
}
CHANGES["attention_lm_moe_small"] = CHANGES["attention_lm_moe_base"] | {
    "filter_size": 2048,
    "hidden_size": 512,
    "moe_n1": 128,
}
CHANGES["lstm_attention"] = {
    "attn_vec_size": 128,
    "batch_size": 1024,
    "hidden_size": 128,
    "num_hidden_layers": 2,
}
CHANGES["multimodel_base"] = {
    "attention_dropout": 0.1,
    "batch_size": 2048,
    "dropout": 0.1,
    "filter_size": 2048,
    "hidden_size": 512,
    "imagenet_use_2d": 1,
    "initializer_gain": 1.0,
    "large_kernel_size": 15,
    "learning_rate_decay_scheme": "noam",
    "learning_rate_warmup_steps": 4000,
    "moe_layers": "2",
    "moe_loss_coef": 0.01,
    "moe_n1": 30,
    "moe_n2": 0,
    "num_heads": 8,
}
CHANGES["multimodel_tiny"] = CHANGES["multimodel_base"] | {
    "batch_size": 512,
    "filter_size": 512,
    "hidden_size": 128,
    "moe_layers": "0",
    "moe_n1": 10,
    "num_hidden_layers": 2,
}

# Convolution
_CONVOLUTIONAL: dict[str, Any] = {
    "hidden_size": 768,
    "initializer_gain": 1.0,
    "learning_rate": 0.05,
    "learning_rate_decay_scheme": "exp50k",
    "learning_rate_warmup_steps": 3000,
    "weight_decay": 3.0,
}
_SMALL_AND_STEADY = {
    "batch_size": 1024,
    "hidden_size": 128,
    "learning_rate_decay_scheme": "none",
    "num_hidden_layers": 4,
}
CHANGES["bytenet_base"] = _CONVOLUTIONAL | {"batch_size": 2048, "num_block_repeat": 4}
CHANGES["xception_base"] = _CONVOLUTIONAL | {
    "imagenet_use_2d": True,
    "kernel_width": 3,
    "num_hidden_layers": 8,
}
CHANGES["xception_tiny"] = CHANGES["xception_base"] | _SMALL_AND_STEADY
CHANGES["bluenet_base"] = CHANGES["xception_base"] | {
    "anneal_until": 40000,
    "batch_deviation_loss_factor": 5.0,
    "hidden_size": 256,
    "learning_rate_decay_scheme": "exp10k",
}
CHANGES["bluenet_tiny"] = CHANGES["bluenet_base"] | _SMALL_AND_STEADY
CHANGES["neuralgpu_1"] = _CONVOLUTIONAL | {
    "batch_size": 1024,
    "clip_grad_norm": 10.0,
    "dropout": 0.1,
    "hidden_size": 256,
    "label_smoothing": 0.0,
    "learning_rate": 0.02,
    "num_hidden_layers": 1,
    "weight_decay": 0.0,
}
CHANGES["slicenet_1"] = _CONVOLUTIONAL | {
    "attention_dropout": 0.2,
    "attention_key_channels": 0,
    "attention_type": "simple",
    "attention_value_channels": 0,
    "audio_compression": 8,
    "batch_size": 1024,
    "dilation_scheme": "1.1.1.1",
    "dropout": 0.5,
    "imagenet_use_2d": 1,
    "kernel_scheme": "3.7.15.31",
    "large_kernel_size": 15,
    "moe_loss_coef": 0.01,
    "moe_n1": 32,
    "moe_n2": 0,
    "normalizer_fn": "layer",
    "num_heads": 8,
    "separability": -2,
    "shared_embedding_and_softmax_weights": True,
    "sim_loss_mult": 0.0,
}
CHANGES["slicenet_1noam"] = CHANGES["slicenet_1"] | {
    "initializer": "uniform_unit_scaling",
    "learning_rate": 1.0,
    "learning_rate_decay_scheme": "noam",
    "learning_rate_warmup_steps": 4000,
    "optimizer_adam_beta1": 0.9,
    "optimizer_adam_beta2": 0.98,
    "optimizer_adam_epsilon": 1e-09,
}
CHANGES["slicenet_1tiny"] = CHANGES["slicenet_1"] | {
    "batch_size": 512,
    "hidden_size": 128,
    "learning_rate_warmup_steps": 200,
    "moe_n1": 2,
    "num_hidden_layers": 2,
    "separability": 0,
}
