"""Optimizers, and the initializers, regularizers and constraints of weights."""

from dryfit.intrinsics import (
    as_tensor,
    differ,
    export,
    fault,
    is_tensor,
    is_unknown,
    shape_of,
    show,
    tensor,
    unknown,
)
from keras._layers import require_constant_fits

from dryfit.libraries.keras.prelude.base import refuse_tensor_initializer


def check_gradient(gradient, variable):
    if not is_tensor(gradient) or not is_tensor(variable):
        return
    given, wanted = shape_of(gradient), shape_of(variable)
    if given is None or wanted is None:
        return
    for size, other in zip(given[::-1], wanted[::-1]):
        if differ(size, other) and differ(size, 1):
            message = f"a gradient {show(given)} is applied to a variable {show(wanted)}"
            advice = "pair the gradients with the very variables that they were taken for"
            fault("shape-mismatch", message, size, other, advice=advice)


@export(
    "keras.optimizers.{Optimizer,SGD,RMSprop,Adam,AdamW,Adadelta,Adagrad,Adamax,Nadam,Ftrl}",
    "keras.optimizers.{Adafactor,Lion,Lamb,sgd,rmsprop,adam,adadelta,adagrad,adamax,nadam}",
)
class Optimizer:
    def __init__(self, *args, **kwargs):
        pass

    def apply_gradients(self, grads_and_vars, *args, **kwargs):
        if not is_unknown(grads_and_vars):
            for gradient, variable in grads_and_vars:
                check_gradient(gradient, variable)
        return tensor((), "int64")

    def apply(self, grads, trainable_variables=None):
        if trainable_variables is not None:
            self.apply_gradients(zip(grads, trainable_variables))

    def minimize(self, loss, *args, **kwargs):
        if not is_unknown(loss) and callable(loss):
            loss()
        return unknown()


@export(
    "keras.optimizers.{LearningRateSchedule,ExponentialDecay,PiecewiseConstantDecay}",
    "keras.optimizers.{PolynomialDecay,InverseTimeDecay,CosineDecay,CosineDecayRestarts}",
)
class LearningRateSchedule:
    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, step):
        return tensor(shape_of(as_tensor(step)), "float32")


@export(
    "keras.initializers.{Initializer,Zeros,Ones,RandomNormal,RandomUniform,Identity}",
    "keras.initializers.{TruncatedNormal,VarianceScaling,Orthogonal,GlorotNormal,GlorotUniform}",
    "keras.initializers.{HeNormal,HeUniform,LecunNormal,LecunUniform,zeros,ones,identity}",
    "keras.initializers.{random_normal,random_uniform,truncated_normal,variance_scaling,normal}",
    "keras.initializers.{glorot_normal,glorot_uniform,he_normal,he_uniform,orthogonal,uniform}",
    "keras.initializers.{lecun_normal,lecun_uniform}",
)
class Initializer:
    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, shape, dtype=None, **kwargs):
        return tensor(shape, dtype or "float32")


@export("keras.initializers.{Constant,constant}")
class Constant(Initializer):
    def __init__(self, value=0.0, *args, **kwargs):
        self.value = value

    def _fill(self, weight):
        if is_tensor(self.value):
            require_constant_fits(self.value, weight)


@export("keras.initializers.get")
def get_initializer(identifier):
    refuse_tensor_initializer(identifier)
    return Initializer() if isinstance(identifier, str) else identifier


@export(
    "keras.initializations.{uniform,normal,lecun_uniform,glorot_normal,glorot_uniform,zero,one}",
    "keras.initializations.{he_normal,he_uniform,orthogonal,identity}",
)
def initial_variable(shape, *args, **kwargs):
    return tensor(shape, "float32", "tf.Variable", trainable=True)


@export("keras.initializations.get")
def get_initialization(identifier, **kwargs):
    return initial_variable if isinstance(identifier, str) else identifier


@export("keras.regularizers.{Regularizer,L1,L2,L1L2,l1,l2,l1_l2,l1l2,activity_l1,activity_l2}")
class Regularizer:
    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, x):
        return tensor((), "float32")


@export(
    "keras.constraints.{Constraint,MaxNorm,MinMaxNorm,NonNeg,UnitNorm}",
    "keras.constraints.{max_norm,min_max_norm,non_neg,unit_norm,maxnorm,nonneg,unitnorm}",
)
class Constraint:
    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, w):
        return w


@export("keras.{regularizers,constraints}.get")
def get_weight_setting(identifier, *args, **kwargs):
    return unknown() if isinstance(identifier, str) else identifier
