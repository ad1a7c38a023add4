"""The datasets that come with scikit-learn, and those that it generates."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted_array
from dryfit.libraries.common.labels import top_label
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided, counted
from dryfit.sizes import Size, below, differ, same
from dryfit.values import ListValue, Run, Runs, Tensor, Value, unknown_text
from dryfit.values.conversions import as_bool, as_size, as_tensor
from dryfit.values.joins import is_size

# Samples, features and classes; a regression has no classes.
_BUNDLED = {
    "load_iris": (150, 4, 3),
    "load_digits": (1797, 64, 10),
    "load_wine": (178, 13, 3),
    "load_breast_cancer": (569, 30, 2),
    "load_diabetes": (442, 10, 0),
    "load_boston": (506, 13, 0),
    "fetch_california_housing": (20640, 8, 0),
}
_DIGIT_SIDE = 8


def _register_bundled(name: str, rows: int, width: int, classes: int) -> None:
    @function(f"sklearn.datasets.{name}")
    def load(
        cx: Machine, *, return_X_y: bool = False, as_frame: bool = False, data_home: Value = None
    ) -> Value:
        if as_frame:
            raise Undecided
        text = f"{name}() gives {rows} samples of {width} features"
        data = noted_array(cx, (rows, width), "float64", text)
        text = f"{name}() gives one target for each of {rows} samples"
        target = noted_array(cx, (rows,), "int64" if classes else "float64", text)
        if classes:
            target.top = top_label(cx, classes, f"{name}() has {classes} classes")
        if return_X_y:
            return data, target
        names = ListValue(Runs([Run(width, at=lambda _: unknown_text())]))
        fields: dict[str, Value] = {"data": data, "target": target}
        if name in ("load_breast_cancer", "load_boston"):
            fields["feature_names"] = noted_array(cx, (width,), "string", text)
        else:
            fields["feature_names"] = names
        if classes:
            dtype = "int64" if name == "load_digits" else "string"
            text = f"{name}() has {classes} classes"
            fields["target_names"] = noted_array(cx, (classes,), dtype, text)
        if name == "load_digits":
            shape = (rows, _DIGIT_SIDE, _DIGIT_SIDE)
            fields["images"] = noted_array(cx, shape, "float64", "the digits are 8 by 8 pixels")
        bunch = cx.world.resolve("sklearn.utils.Bunch")
        return cx.call(bunch, (), fields)


for _name, _sizes in _BUNDLED.items():
    _register_bundled(_name, *_sizes)


def _labelled(cx: Machine, rows: Size, width: Size, classes: Size | None) -> Value:
    labels = Tensor((rows,), "int64")
    if classes is not None and not below(rows, classes):
        labels.top = top_label(
            cx, classes, f"the labels have {counted(classes, 'class', 'classes')}"
        )
    return cx.stamp((Tensor((rows, width), "float64"), labels), "np.ndarray")


@function("sklearn.datasets.make_classification")
def make_classification(
    cx: Machine,
    n_samples: Size = 100,
    n_features: Size = 20,
    *,
    n_classes: Size = 2,
    **options: Value,
) -> Value:
    if not as_bool(options.get("return_X_y", True)):
        raise Undecided
    return _labelled(cx, n_samples, n_features, None if options.get("weights") else n_classes)


@function("sklearn.datasets.{make_moons,make_circles}")
def make_two_classes(cx: Machine, n_samples: Size = 100, **options: Value) -> Value:
    return _labelled(cx, n_samples, 2, 2)


@function("sklearn.datasets.make_blobs")
def make_blobs(
    cx: Machine,
    n_samples: Size = 100,
    n_features: Size = 2,
    centers: Value = None,
    **options: Value,
) -> Value:
    if as_bool(options.get("return_centers")):
        raise Undecided
    if centers is None or is_size(centers):
        return _labelled(cx, n_samples, n_features, 3 if centers is None else as_size(centers))
    shape = as_tensor(centers).dims
    if len(shape) != 2:
        raise Undecided
    return _labelled(cx, n_samples, shape[1], shape[0])


@function("sklearn.datasets.make_regression")
def make_regression(
    cx: Machine,
    n_samples: Size = 100,
    n_features: Size = 100,
    *,
    n_targets: Size = 1,
    **options: Value,
) -> Value:
    if as_bool(options.get("coef")) or not (same(n_targets, 1) or differ(n_targets, 1)):
        raise Undecided
    # The targets are squeezed.
    targets = [size for size in (n_samples, n_targets) if not same(size, 1)]
    arrays = (Tensor((n_samples, n_features), "float64"), Tensor(targets, "float64"))
    return cx.stamp(arrays, "np.ndarray")
