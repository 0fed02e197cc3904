"""Matrix products that cost a CPU no memory for each new shape.

oneDNN compiles a kernel for each shape that it meets, and each of TensorFlow's threads keeps some
0.4 MB for it. Batches of text have over a thousand shapes, and a search has new ones at each step.
"""

from __future__ import annotations

from collections.abc import Callable

from doppio.runtime.backend import Tensor, tf

_BLOCK = 16  # rows; a larger one would waste more work on padding

_WithGradient = tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]


def plain_product(
    a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """Multiply float32 matrices, or stacks of them, without oneDNN.

    TensorFlow hands it MatMul and BatchMatMulV2, but not this operation.
    """
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_x=transpose_a, adj_y=transpose_b)


def plain_product_and_gradient(a: Tensor, b: Tensor, transpose_b: bool = False) -> Tensor:
    """Return the `plain_product` of two stacks of one size. Its gradient avoids oneDNN too."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def product(a: Tensor, b: Tensor) -> _WithGradient:
        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            left, right = (upstream, a) if transpose_b else (a, upstream)
            return (
                plain_product(upstream, b, transpose_b=not transpose_b),
                plain_product(left, right, transpose_a=True),
            )

        return plain_product(a, b, transpose_b=transpose_b), gradient

    return product(a, b)


def product_in_blocks(rows: Tensor, kernel: Tensor) -> Tensor:
    """Return rows @ kernel. oneDNN sees only whole blocks of rows, in the gradient too."""
    count = tf.shape(rows)[0]
    product = tf.matmul(_with_more(rows, -count % _BLOCK, 0), kernel)
    return tf.split(product, [count, -1])[0]  # whose gradient is quicker than a slice's


def padded_to_blocks(rows: Tensor, value: float = 0) -> Tensor:
    """Append rows of `value`, until their number is a whole number of blocks."""
    return _with_more(rows, -tf.shape(rows)[0] % _BLOCK, value)


def _with_more(rows: Tensor, count: Tensor, value: float) -> Tensor:
    more = tf.fill([count, *rows.shape[1:]], tf.constant(value, rows.dtype))
    return tf.concat([rows, more], 0)  # tf.pad is slower
