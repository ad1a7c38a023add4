"""Which sizes a SAME transposed convolution reaches, and which stride reaches the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

_RESIZE = 'method="resize" reaches any size'


def check(title: str, source: Sequence[Any], target: Sequence[Any], strides: Sequence[int]) -> None:
    """Raises unless `strides` take `source` to `target`. Unknown sizes are None, and pass."""
    axes = [
        (size, wanted, stride)
        for size, wanted, stride in zip(source, target, strides, strict=True)
        if size is not None and wanted is not None
    ]
    if all(_reaches(*axis) for axis in axes):
        return
    ranges = _text([_range(size, stride) for size, stride in zip(source, strides, strict=True)])
    problem = (
        f"{title} cannot take {_text(source)} to {_text(target)} with its stride of "
        f"{_text(strides)}, which reaches {ranges}."
    )
    # A larger stride than the smallest that is long enough only needs fewer inputs still.
    if not all(_reaches(size, wanted, _divide_up(wanted, size)) for size, wanted, _ in axes):
        raise ValueError(f"{problem} No stride reaches it; {_RESIZE}")
    common = max(_divide_up(wanted, size) for size, wanted, _ in axes)
    cure: int | tuple[int, ...] = common
    if len(axes) < 2 or not all(_reaches(size, wanted, common) for size, wanted, _ in axes):
        cure = tuple(
            stride if None in (size, wanted) or _reaches(size, wanted, stride)
            else _divide_up(wanted, size)
            for size, wanted, stride in zip(source, target, strides, strict=True)
        )  # fmt: skip
    raise ValueError(f"{problem} strides={cure} would reach it; {_RESIZE}")


def check_in_graph(
    title: str, source: Sequence[Any], target: Sequence[Any], strides: Sequence[int]
) -> list[Any]:
    """`check` for sizes that may be TensorFlow tensors. Gives the operations that finish the job."""
    import tensorflow as tf

    known = [size if isinstance(size, int) else None for size in (*source, *target)]
    check(title, known[:2], known[2:], strides)
    if None not in known:
        return []

    size, wanted, stride = tf.stack(source), tf.stack(target), tf.constant(strides)
    smallest = tf.maximum(_divide_up(wanted, tf.maximum(size, 1)), 1)
    cure = tf.where(_reaches(size, wanted, smallest), smallest, 0)
    cure = tf.where(_reaches(size, wanted, stride), stride, cure)
    problem = [f"{title} cannot take", size, "to", wanted, f"with its stride of {_text(strides)}."]
    possible = tf.Assert(tf.reduce_all(cure > 0), [*problem, f"No stride reaches it; {_RESIZE}"])
    with tf.control_dependencies([possible]):
        advice = ["strides=", cure, f"would reach it; {_RESIZE}"]
        reached = tf.Assert(tf.reduce_all(cure == stride), [*problem, *advice])
    with tf.control_dependencies([reached]):
        # XLA drops assertions but checks shapes, and its error quotes them and this name.
        name = "UpsampleTo_needs_the_strides_shown_as_this_shape_where_0_means_no_stride_reaches"
        return [tf.ensure_shape(tf.zeros(cure), strides, name=name)]


def _divide_up(dividend: Any, divisor: Any) -> Any:
    return (dividend + divisor - 1) // divisor


def _reaches(size: Any, wanted: Any, stride: Any) -> Any:
    return _divide_up(wanted, stride) == size


def _range(size: int | None, stride: int) -> str | int | None:
    if size is None or stride == 1:
        return size
    return f"({(size - 1) * stride + 1} to {size * stride})"


def _text(sizes: Sequence[Any]) -> str:
    return "x".join("?" if size is None else str(size) for size in sizes)
