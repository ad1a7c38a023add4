"""Ready-made image models. VGG is built layer by layer; the others as one backbone layer."""

from dryfit.intrinsics import export, has, is_constant, is_symbolic, is_unknown, new_size, unknown
from keras._layers import (
    application_input,
    channels_in,
    downsample,
    is_list,
    require_imagenet_classes,
    source_inputs,
)

from dryfit.libraries.keras.prelude.base import unknown_list
from dryfit.libraries.keras.prelude.builtin import BuiltIn
from dryfit.libraries.keras.prelude.convolutional import Conv2D
from dryfit.libraries.keras.prelude.core_layers import Dense, Flatten
from dryfit.libraries.keras.prelude.inputs import Input
from dryfit.libraries.keras.prelude.models import Model
from dryfit.libraries.keras.prelude.pooling import (
    GlobalAveragePooling2D,
    GlobalMaxPooling2D,
    MaxPooling2D,
)

# Steps that change an image's size, as (window, stride, padding).
HALF_UP = (1, 2, "same")
HALF_DOWN = (2, 2, "valid")
TRIM = (3, 1, "valid")
TRIM_AND_HALVE = (3, 2, "valid")
INCEPTION = (TRIM_AND_HALVE, TRIM) * 2 + (TRIM_AND_HALVE,) * 3


class Backbone(BuiltIn):
    _signature = "stages, channels, *, data_format=None"
    _axes = 2
    _followed = False

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)

    def call(self, inputs):
        return downsample(self, inputs, self.stages, self.channels)


class Outline(Model):
    """A model whose real layers are not listed."""

    @property
    def layers(self):
        return unknown_list()

    def get_layer(self, name=None, index=None):
        return unknown()


class Application:
    """How a family of models is made. `size` is the side of its default image."""

    _order = ("include_top", "weights", "input_tensor", "input_shape", "pooling", "classes")
    _model = Outline
    _least = 32

    def __init__(self, title, size, channels):
        self.title, self.size, self.channels = title, size, channels

    def make(self, *args, **kwargs):
        given = {**dict(zip(self._order, args)), **kwargs}
        top, weights = given.get("include_top", True), given.get("weights", "imagenet")
        if is_unknown(top) or len(args) > len(self._order):
            return unknown()
        pretrained = not is_unknown(weights) and weights == "imagenet"
        classes = given.get("classes", 1000)
        if pretrained and top:
            require_imagenet_classes(self.title, classes)
        shape, image = given.get("input_shape"), given.get("input_tensor")
        shape = application_input(
            self.title, shape, self._default(shape), self._least, top, pretrained
        )
        if is_unknown(image):
            image = Input(unknown())
        elif image is None:
            image = Input(shape)
        elif not is_symbolic(image):
            image = Input(tensor=image)
        x = self._features(image, given)
        if top:
            x = self._classify(x, classes, given.get("classifier_activation", "softmax"))
        elif given.get("pooling") == "avg":
            x = GlobalAveragePooling2D()(x)
        elif given.get("pooling") == "max":
            x = GlobalMaxPooling2D()(x)
        return self._model(source_inputs(image), x, name=given.get("name", self.title.lower()))

    def _default(self, shape):
        return self.size

    def _stages(self, image):
        return (HALF_UP,) * 5

    def _depth(self, given):
        return self.channels

    def _features(self, image, given):
        return Backbone(self._stages(image), self._depth(given))(image)

    def _classify(self, x, classes, activation):
        x = GlobalAveragePooling2D(name="avg_pool")(x)
        return Dense(classes, activation, name="predictions")(x)


def _padded_half(image):
    """A step that pads by the declared size. If that is None, it pads as for an even size."""
    return HALF_DOWN if image.shape[-2] is None else HALF_UP


class VGG(Application):
    """`channels` holds (filters, convolutions) for each block."""

    _model = Model

    def _features(self, x, given):
        for block, (filters, count) in enumerate(self.channels, 1):
            for index in range(1, count + 1):
                x = Conv2D(filters, (3, 3), padding="same", name=f"block{block}_conv{index}")(x)
            x = MaxPooling2D(name=f"block{block}_pool")(x)
        return x

    def _classify(self, x, classes, activation):
        x = Dense(4096, name="fc1")(Flatten(name="flatten")(x))
        return Dense(classes, activation, name="predictions")(Dense(4096, name="fc2")(x))


class ResNet(Application):
    def _stages(self, image):
        if has("keras-1-layers"):
            return (HALF_UP, TRIM_AND_HALVE, HALF_UP, HALF_UP, HALF_UP, (7, 7, "valid"))
        return super()._stages(image)


class Inception(Application):
    _least = 75

    def _stages(self, image):
        return INCEPTION


class SeparableInception(Application):
    _least = 71

    def _stages(self, image):
        return (TRIM_AND_HALVE, TRIM) + (HALF_UP,) * 4


class DenseNet(Application):
    def _stages(self, image):
        return (HALF_UP,) * 2 + (HALF_DOWN,) * 3


class EfficientNet(Application):
    def _stages(self, image):
        return (_padded_half(image),) * 5


class NASNet(Application):
    _order = ("input_shape", "include_top", "weights", "input_tensor", "pooling", "classes")

    def _stages(self, image):
        return (TRIM_AND_HALVE,) + (_padded_half(image),) * 4


class ConvNeXt(Application):
    _order = ()

    def _stages(self, image):
        return ((4, 4, "valid"),) + (HALF_DOWN,) * 3


class Mobile(Application):
    _order = ("input_shape", "alpha")

    def _default(self, shape):
        """There are weights for several sizes."""
        if is_list(shape) and len(shape) == 3:
            if not is_constant(shape[1]):
                return None
            if shape[1] in (96, 128, 160, 192):
                return shape[1]
        return self.size

    def _stem(self, otherwise):
        return HALF_UP if has("keras-mobilenet-stem-is-same") else otherwise

    def _stages(self, image):
        return (self._stem(HALF_DOWN),) + (HALF_DOWN,) * 4

    def _depth(self, given):
        return int(self.channels * given.get("alpha", 1))


class MobileV2(Mobile):
    def _stages(self, image):
        half = _padded_half(image)
        return (half if half is HALF_UP else self._stem(half),) + (half,) * 4

    def _depth(self, given):
        alpha = given.get("alpha", 1)
        return int(self.channels * alpha + 4) // 8 * 8 if alpha > 1 else self.channels


class MobileV3(MobileV2):
    def _default(self, shape):
        return None

    def _depth(self, given):
        return self.channels if given.get("alpha", 1) == 1 else new_size(low=1)


@export("keras.applications.VGG16")
def VGG16(*args, **kwargs):
    return VGG("VGG16", 224, ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))).make(
        *args, **kwargs
    )


@export("keras.applications.VGG19")
def VGG19(*args, **kwargs):
    return VGG("VGG19", 224, ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4))).make(
        *args, **kwargs
    )


@export("keras.applications.ResNet50")
def ResNet50(*args, **kwargs):
    return ResNet("ResNet50", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet101")
def ResNet101(*args, **kwargs):
    return ResNet("ResNet101", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet152")
def ResNet152(*args, **kwargs):
    return ResNet("ResNet152", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet50V2")
def ResNet50V2(*args, **kwargs):
    return ResNet("ResNet50V2", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet101V2")
def ResNet101V2(*args, **kwargs):
    return ResNet("ResNet101V2", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet152V2")
def ResNet152V2(*args, **kwargs):
    return ResNet("ResNet152V2", 224, 2048).make(*args, **kwargs)


@export("keras.applications.InceptionV3")
def InceptionV3(*args, **kwargs):
    return Inception("InceptionV3", 299, 2048).make(*args, **kwargs)


@export("keras.applications.InceptionResNetV2")
def InceptionResNetV2(*args, **kwargs):
    return Inception("InceptionResNetV2", 299, 1536).make(*args, **kwargs)


@export("keras.applications.Xception")
def Xception(*args, **kwargs):
    return SeparableInception("Xception", 299, 2048).make(*args, **kwargs)


@export("keras.applications.DenseNet121")
def DenseNet121(*args, **kwargs):
    return DenseNet("DenseNet121", 224, 1024).make(*args, **kwargs)


@export("keras.applications.DenseNet169")
def DenseNet169(*args, **kwargs):
    return DenseNet("DenseNet169", 224, 1664).make(*args, **kwargs)


@export("keras.applications.DenseNet201")
def DenseNet201(*args, **kwargs):
    return DenseNet("DenseNet201", 224, 1920).make(*args, **kwargs)


@export("keras.applications.MobileNet")
def MobileNet(*args, **kwargs):
    return Mobile("MobileNet", 224, 1024).make(*args, **kwargs)


@export("keras.applications.MobileNetV2")
def MobileNetV2(*args, **kwargs):
    return MobileV2("MobileNetV2", 224, 1280).make(*args, **kwargs)


@export("keras.applications.MobileNetV3Small")
def MobileNetV3Small(*args, **kwargs):
    return MobileV3("MobileNetV3Small", 224, 576).make(*args, **kwargs)


@export("keras.applications.MobileNetV3Large")
def MobileNetV3Large(*args, **kwargs):
    return MobileV3("MobileNetV3Large", 224, 960).make(*args, **kwargs)


@export("keras.applications.NASNetMobile")
def NASNetMobile(*args, **kwargs):
    return NASNet("NASNetMobile", 224, 1056).make(*args, **kwargs)


@export("keras.applications.NASNetLarge")
def NASNetLarge(*args, **kwargs):
    return NASNet("NASNetLarge", 331, 4032).make(*args, **kwargs)


@export("keras.applications.EfficientNetB0")
def EfficientNetB0(*args, **kwargs):
    return EfficientNet("EfficientNetB0", 224, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetB1")
def EfficientNetB1(*args, **kwargs):
    return EfficientNet("EfficientNetB1", 240, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetB2")
def EfficientNetB2(*args, **kwargs):
    return EfficientNet("EfficientNetB2", 260, 1408).make(*args, **kwargs)


@export("keras.applications.EfficientNetB3")
def EfficientNetB3(*args, **kwargs):
    return EfficientNet("EfficientNetB3", 300, 1536).make(*args, **kwargs)


@export("keras.applications.EfficientNetB4")
def EfficientNetB4(*args, **kwargs):
    return EfficientNet("EfficientNetB4", 380, 1792).make(*args, **kwargs)


@export("keras.applications.EfficientNetB5")
def EfficientNetB5(*args, **kwargs):
    return EfficientNet("EfficientNetB5", 456, 2048).make(*args, **kwargs)


@export("keras.applications.EfficientNetB6")
def EfficientNetB6(*args, **kwargs):
    return EfficientNet("EfficientNetB6", 528, 2304).make(*args, **kwargs)


@export("keras.applications.EfficientNetB7")
def EfficientNetB7(*args, **kwargs):
    return EfficientNet("EfficientNetB7", 600, 2560).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2B0")
def EfficientNetV2B0(*args, **kwargs):
    return Application("EfficientNetV2B0", 224, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2B1")
def EfficientNetV2B1(*args, **kwargs):
    return Application("EfficientNetV2B1", 240, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2B2")
def EfficientNetV2B2(*args, **kwargs):
    return Application("EfficientNetV2B2", 260, 1408).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2B3")
def EfficientNetV2B3(*args, **kwargs):
    return Application("EfficientNetV2B3", 300, 1536).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2S")
def EfficientNetV2S(*args, **kwargs):
    return Application("EfficientNetV2S", 384, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2M")
def EfficientNetV2M(*args, **kwargs):
    return Application("EfficientNetV2M", 480, 1280).make(*args, **kwargs)


@export("keras.applications.EfficientNetV2L")
def EfficientNetV2L(*args, **kwargs):
    return Application("EfficientNetV2L", 480, 1280).make(*args, **kwargs)


@export("keras.applications.ConvNeXtTiny")
def ConvNeXtTiny(*args, **kwargs):
    return ConvNeXt("ConvNeXtTiny", 224, 768).make(*args, **kwargs)


@export("keras.applications.ConvNeXtSmall")
def ConvNeXtSmall(*args, **kwargs):
    return ConvNeXt("ConvNeXtSmall", 224, 768).make(*args, **kwargs)


@export("keras.applications.ConvNeXtBase")
def ConvNeXtBase(*args, **kwargs):
    return ConvNeXt("ConvNeXtBase", 224, 1024).make(*args, **kwargs)


@export("keras.applications.ConvNeXtLarge")
def ConvNeXtLarge(*args, **kwargs):
    return ConvNeXt("ConvNeXtLarge", 224, 1536).make(*args, **kwargs)


@export("keras.applications.ConvNeXtXLarge")
def ConvNeXtXLarge(*args, **kwargs):
    return ConvNeXt("ConvNeXtXLarge", 224, 2048).make(*args, **kwargs)
