"""Tensor2Tensor's names and formats, over the one engine."""
