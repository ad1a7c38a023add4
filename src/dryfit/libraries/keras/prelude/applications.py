"""The names of ready-made image models, with their default size and their channels."""

from dryfit.intrinsics import export

from dryfit.libraries.keras.prelude.backbones import (
    VGG,
    Application,
    ConvNeXt,
    DenseNet,
    EfficientNet,
    Inception,
    InceptionV3Family,
    Mobile,
    MobileV2,
    MobileV3,
    NASNet,
    ResNet,
    ResNetV1,
    SeparableInception,
)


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
    return ResNetV1("ResNet50", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet101")
def ResNet101(*args, **kwargs):
    return ResNetV1("ResNet101", 224, 2048).make(*args, **kwargs)


@export("keras.applications.ResNet152")
def ResNet152(*args, **kwargs):
    return ResNetV1("ResNet152", 224, 2048).make(*args, **kwargs)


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
    return InceptionV3Family("InceptionV3", 299, 2048).make(*args, **kwargs)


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
