"""How predictions and targets must match. A metric never broadcasts them."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.shapes.checks import Mismatch, require_equal, require_same_shape, show
from dryfit.sizes import Size
from dryfit.values import Tensor

_WHAT = "the shapes of a metric's predictions and targets"


def _require_width(preds: Tensor, count: Size, name: str) -> None:
    def fault(wanted: Size, given: Size) -> Mismatch:
        message = f"the metric has {name}={wanted}, but {show(preds.shape)} scores {given}"
        return Mismatch("loss-target", message, wanted, given)

    require_equal(count, preds.dims[1], fault)


@op("torchmetrics.internal.require_pairs")
def require_pairs(preds: Tensor, target: Tensor, labels: Size | None = None) -> None:
    require_same_shape(preds.dims, target.dims, "loss-target", _WHAT)
    if labels is not None and len(preds.dims) > 1:
        _require_width(preds, labels, "num_labels")


@op("torchmetrics.internal.require_classes")
def require_classes(preds: Tensor, target: Tensor, classes: Size | None) -> None:
    """Predictions are classes like the targets, or scores with the classes on axis 1."""
    scores, labels = preds.dims, target.dims
    if len(scores) != len(labels) + 1 or not labels:
        require_same_shape(scores, labels, "loss-target", _WHAT)
        return
    if classes is not None:
        _require_width(preds, classes, "num_classes")
    what = "the shapes of the targets and of the scores without their classes"
    require_same_shape((scores[0], *scores[2:]), labels, "loss-target", what)
