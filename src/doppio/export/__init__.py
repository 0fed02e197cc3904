"""Model folders: made from checkpoints, and read without TensorFlow."""
