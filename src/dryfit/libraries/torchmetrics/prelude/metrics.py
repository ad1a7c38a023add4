"""Metrics as modules and as functions."""

from dryfit.intrinsics import as_size, export, is_unknown, same, tensor, unknown
from torch import nn
from torch.nn.internal import no_effect
from torchmetrics.internal import require_classes, require_pairs


def _scores(*sizes):
    return tensor(sizes, None, "torch.Tensor")


class Metric(nn.Module):
    reset = no_effect

    def forward(self, preds, target):
        self.update(preds, target)
        return self.compute()

    def clone(self):
        return self


class Counting(Metric):
    """A metric of classification. `_task` is fixed by the class, or else named by the program."""

    _task, _average = None, "macro"

    def __init__(self, *args, **options):
        if self._task is None:
            self._task = args[0] if args else options.get("task", unknown())
            self._average = "micro"
        elif args and self._task != "binary":
            options["num_classes" if self._task == "multiclass" else "num_labels"] = args[0]
        self._count = options.get("num_labels" if self._task == "multilabel" else "num_classes")
        self._average = options.get("average", self._average)
        plain = options.get("multidim_average", "global") == "global" and len(args) <= 1
        self._task = self._task if plain is True else unknown()
        self._validates = options.get("validate_args", True) is True

    def update(self, preds, target):
        if not self._validates or is_unknown(self._task):
            return
        if self._task == "multiclass":
            require_classes(preds, target, self._count)
        else:
            require_pairs(preds, target, self._count if self._task == "multilabel" else None)

    def compute(self):
        if is_unknown(self._task) or is_unknown(self._average):
            return unknown()
        if self._task == "binary" or self._average not in (None, "none"):
            return _scores()
        return unknown() if same(self._count, 1) else _scores(as_size(self._count))


@export("torchmetrics.{Accuracy,F1Score,Precision,Recall,Specificity}")
class OfAnyTask(Counting):
    pass


@export("torchmetrics.Binary{Accuracy,F1Score,Precision,Recall,Specificity}")
class OfTwoClasses(Counting):
    _task = "binary"


@export("torchmetrics.Multiclass{Accuracy,F1Score,Precision,Recall,Specificity}")
class OfClasses(Counting):
    _task = "multiclass"


@export("torchmetrics.Multilabel{Accuracy,F1Score,Precision,Recall,Specificity}")
class OfLabels(Counting):
    _task = "multilabel"


@export("torchmetrics.functional.{accuracy,f1_score,precision,recall,specificity}")
def counted(preds, target, *args, **options):
    return OfAnyTask(*args, **options)(preds, target)


@export("torchmetrics.ConfusionMatrix")
class ConfusionMatrix(Counting):
    def compute(self):
        if is_unknown(self._task):
            return unknown()
        if self._task == "binary":
            return _scores(2, 2)
        count = as_size(self._count)
        return _scores(count, count) if self._task == "multiclass" else _scores(count, 2, 2)


@export("torchmetrics.{MeanSquaredError,MeanAbsoluteError}")
class Distance(Metric):
    def __init__(self, *args, num_outputs=1, **options):
        self._single = not args and same(num_outputs, 1)

    def update(self, preds, target):
        require_pairs(preds, target)

    def compute(self):
        return _scores() if self._single else unknown()


@export("torchmetrics.functional.{mean_squared_error,mean_absolute_error}")
def distance(preds, target, *args, **options):
    return Distance(*args, **options)(preds, target)
