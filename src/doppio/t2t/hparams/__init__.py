"""The hparams sets, and what their values mean to the engine."""
