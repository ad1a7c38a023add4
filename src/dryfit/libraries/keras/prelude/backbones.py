"""Families of ready-made image models. VGG is built layer by layer; the others as one backbone layer."""

from dryfit.intrinsics import has, is_constant, is_symbolic, is_unknown, new_size, repeated, unknown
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
FEWEST_LAYERS = 50
INCEPTION = (TRIM_AND_HALVE, TRIM) * 2 + (TRIM_AND_HALVE,) * 3


class Backbone(BuiltIn):
    _signature = "stages, channels, *, data_format=None"
    _axes = 2
    _followed = False

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)

    def call(self, inputs):
        return downsample(self, inputs, self.stages, self.channels)


class Landmark:
    """A layer inside a backbone, of which only the output is known."""

    def __init__(self, output):
        self.output, self.output_shape = output, output.shape

    def __call__(self, *args, **kwargs):
        return unknown()


class Outline(Model):
    """A model of which only the last layers are listed, and those where people cut it."""

    _family = _image = _given = None
    _last = ()

    def _list_layers(self):
        if not self._last:
            return unknown_list()
        earlier = (unknown(), new_size("length", FEWEST_LAYERS))
        return repeated([earlier, *[(layer, 1) for layer in self._last]])

    def get_layer(self, name=None, index=None):
        if is_constant(index):
            return self.layers[index]
        if is_unknown(name) or not isinstance(name, str):
            return unknown()
        if name == "avg_pool" and len(self._last) == 3 and self._family._names_pool:
            return self._last[1]
        found = self._family._landmark(name, self._given)
        if found is None:
            return unknown()
        stages = self._family._stages(self._image)[: found[0]]
        return Landmark(Backbone(stages, found[1])(self._image))


class Application:
    """How a family of models is made. `size` is the side of its default image."""

    _order = ("include_top", "weights", "input_tensor", "input_shape", "pooling", "classes")
    _model = Outline
    _least = 32
    # Whether the classifier is just a pooling and a Dense, and whether that pooling is "avg_pool".
    _plain_top = _names_pool = False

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
        x = features = self._features(image, given)
        if top:
            x = self._classify(x, classes, given.get("classifier_activation", "softmax"))
        elif given.get("pooling") == "avg":
            x = GlobalAveragePooling2D()(x)
        elif given.get("pooling") == "max":
            x = GlobalMaxPooling2D()(x)
        model = self._model(source_inputs(image), x, name=given.get("name", self.title.lower()))
        if self._model is Outline:
            model._family, model._image, model._given = self, image, given
            model._last = self._last_layers(model, features, top)
        return model

    def _last_layers(self, model, features, top):
        if (top and not self._plain_top) or not is_symbolic(features) or has("keras-1-layers"):
            return ()
        count = 2 if top else int(model.outputs[0] is not features)
        return (Landmark(features), *model._sublayers()[::-1][:count][::-1])

    def _landmark(self, name, given):
        """How many stages lie before the layer of this name, and its channels; or `None`."""
        return None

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
    _plain_top = _names_pool = True

    def _stages(self, image):
        if has("keras-1-layers"):
            return (HALF_UP, TRIM_AND_HALVE, HALF_UP, HALF_UP, HALF_UP, (7, 7, "valid"))
        return super()._stages(image)


class ResNetV1(ResNet):
    def _landmark(self, name, given):
        stage, _, rest = name.partition("_block")
        if stage not in ("conv2", "conv3", "conv4", "conv5"):
            return {"conv1_relu": (1, 64), "pool1_pool": (2, 64)}.get(name)
        depth = int(stage[-1])
        if rest.endswith(("_1_relu", "_2_relu")):
            return depth, 16 * 2**depth
        return (depth, 64 * 2**depth) if rest.endswith("_out") else None


class Inception(Application):
    _least = 75
    _plain_top = _names_pool = True

    def _stages(self, image):
        return INCEPTION


class InceptionV3Family(Inception):
    def _landmark(self, name, given):
        blocks = [(5, 256), (5, 288), (5, 288), *[(6, 768)] * 5, (7, 1280), (7, 2048), (7, 2048)]
        return {f"mixed{index}": block for index, block in enumerate(blocks)}.get(name)


class SeparableInception(Application):
    _least = 71
    _plain_top = _names_pool = True

    def _landmark(self, name, given):
        return (6, self.channels) if name == "block14_sepconv2_act" else None

    def _stages(self, image):
        return (TRIM_AND_HALVE, TRIM) + (HALF_UP,) * 4


class DenseNet(Application):
    _plain_top = _names_pool = True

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
    _plain_top = True

    def _landmark(self, name, given):
        if name == "out_relu":
            return 5, self._depth(given)
        cuts = {
            "block_1_expand_relu": (1, 96),
            "block_3_expand_relu": (2, 144),
            "block_6_expand_relu": (3, 192),
            "block_13_expand_relu": (4, 576),
            "block_16_project": (5, 320),
        }
        if name not in cuts or given.get("alpha", 1) == 1:
            return cuts.get(name)
        return cuts[name][0], new_size(low=1)

    def _stages(self, image):
        half = _padded_half(image)
        return (half if half is HALF_UP else self._stem(half),) + (half,) * 4

    def _depth(self, given):
        alpha = given.get("alpha", 1)
        return int(self.channels * alpha + 4) // 8 * 8 if alpha > 1 else self.channels


class MobileV3(MobileV2):
    _plain_top = False

    def _landmark(self, name, given):
        return None

    def _default(self, shape):
        return None

    def _depth(self, given):
        return self.channels if given.get("alpha", 1) == 1 else new_size(low=1)
