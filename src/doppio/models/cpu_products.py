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

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def product(rows: Tensor, kernel: Tensor) -> _WithGradient:
        count, padded = tf.shape(rows)[0], padded_to_blocks(rows)

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            upstream = padded_to_blocks(upstream)
            return (
                tf.matmul(upstream, kernel, transpose_b=True)[:count],
                tf.matmul(padded, upstream, transpose_a=True),
            )

        return tf.matmul(padded, kernel)[:count], gradient

    return product(rows, kernel)


def padded_to_blocks(rows: Tensor, value: int = 0) -> Tensor:
    """Append rows of `value`, until their number is a whole number of blocks."""
    shape = [-tf.shape(rows)[0] % _BLOCK, *rows.shape[1:]]
    return tf.concat([rows, tf.fill(shape, tf.constant(value, rows.dtype))], 0)  # tf.pad is slower
