"""Pooling layers."""

from dryfit.intrinsics import export
from keras._layers import pool, pool_globally, pool_to

from dryfit.libraries.keras.prelude.builtin import BuiltIn


class Pooling(BuiltIn):
    _signature = "pool_size=2, strides=None, padding='valid', data_format=None"

    def call(self, inputs):
        return pool(self, inputs)


class GlobalPooling(BuiltIn):
    _signature = "data_format=None, keepdims=False"

    def call(self, inputs, mask=None):
        return pool_globally(self, inputs, self.keepdims)


class AdaptivePooling(BuiltIn):
    _signature = "output_size, data_format=None"

    def call(self, inputs):
        return pool_to(self, inputs)


@export("keras.layers.{MaxPooling1D,MaxPool1D}")
class MaxPooling1D(Pooling):
    _axes = 1


@export("keras.layers.{MaxPooling2D,MaxPool2D}")
class MaxPooling2D(Pooling):
    _axes = 2


@export("keras.layers.{MaxPooling3D,MaxPool3D}")
class MaxPooling3D(Pooling):
    _axes = 3


@export("keras.layers.{AveragePooling1D,AvgPool1D}")
class AveragePooling1D(Pooling):
    _axes = 1


@export("keras.layers.{AveragePooling2D,AvgPool2D}")
class AveragePooling2D(Pooling):
    _axes = 2


@export("keras.layers.{AveragePooling3D,AvgPool3D}")
class AveragePooling3D(Pooling):
    _axes = 3


@export("keras.layers.{GlobalMaxPooling1D,GlobalMaxPool1D}")
class GlobalMaxPooling1D(GlobalPooling):
    _axes = 1


@export("keras.layers.{GlobalMaxPooling2D,GlobalMaxPool2D}")
class GlobalMaxPooling2D(GlobalPooling):
    _axes = 2


@export("keras.layers.{GlobalMaxPooling3D,GlobalMaxPool3D}")
class GlobalMaxPooling3D(GlobalPooling):
    _axes = 3


@export("keras.layers.{GlobalAveragePooling1D,GlobalAvgPool1D}")
class GlobalAveragePooling1D(GlobalPooling):
    _axes = 1


@export("keras.layers.{GlobalAveragePooling2D,GlobalAvgPool2D}")
class GlobalAveragePooling2D(GlobalPooling):
    _axes = 2


@export("keras.layers.{GlobalAveragePooling3D,GlobalAvgPool3D}")
class GlobalAveragePooling3D(GlobalPooling):
    _axes = 3


@export("keras.layers.AdaptiveMaxPooling1D")
class AdaptiveMaxPooling1D(AdaptivePooling):
    _axes = 1


@export("keras.layers.AdaptiveMaxPooling2D")
class AdaptiveMaxPooling2D(AdaptivePooling):
    _axes = 2


@export("keras.layers.AdaptiveMaxPooling3D")
class AdaptiveMaxPooling3D(AdaptivePooling):
    _axes = 3


@export("keras.layers.AdaptiveAveragePooling1D")
class AdaptiveAveragePooling1D(AdaptivePooling):
    _axes = 1


@export("keras.layers.AdaptiveAveragePooling2D")
class AdaptiveAveragePooling2D(AdaptivePooling):
    _axes = 2


@export("keras.layers.AdaptiveAveragePooling3D")
class AdaptiveAveragePooling3D(AdaptivePooling):
    _axes = 3
