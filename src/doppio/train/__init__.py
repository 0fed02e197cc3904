"""The one training loop."""

from doppio.runtime.memory_limits import adapt_to_limits

adapt_to_limits()  # here, because most of the package's modules import TensorFlow
