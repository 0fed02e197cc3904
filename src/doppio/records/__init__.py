"""TFRecord shards of tf.train.Example, and the batches made from them."""
