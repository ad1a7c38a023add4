"""The ResNet family, and the segmentation models that are built on it."""

import torch
from dryfit.intrinsics import export, unknown
from torch import nn
from torch.nn import functional

from dryfit.libraries.torchvision.prelude.model_parts import (
    builder,
    classes_of,
    colour,
    features,
    is_pretrained,
)

_VOC_CLASSES = 21


@export("torchvision.models.conv3x3")
def conv3x3(in_planes, out_planes, stride=1, groups=1, dilation=1):
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, False)


@export("torchvision.models.conv1x1")
def conv1x1(in_planes, out_planes, stride=1):
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


@export("torchvision.models.BasicBlock")
class BasicBlock(nn.Module):
    expansion = 1

    def __init__(
        self,
        inplanes,
        planes,
        stride=1,
        downsample=None,
        groups=1,
        base_width=64,
        dilation=1,
        norm_layer=None,
    ):
        norm = nn.BatchNorm2d if norm_layer is None else norm_layer
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x):
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        out += x if self.downsample is None else self.downsample(x)
        return out


@export("torchvision.models.Bottleneck")
class Bottleneck(nn.Module):
    expansion = 4

    def __init__(
        self,
        inplanes,
        planes,
        stride=1,
        downsample=None,
        groups=1,
        base_width=64,
        dilation=1,
        norm_layer=None,
    ):
        norm = nn.BatchNorm2d if norm_layer is None else norm_layer
        narrow, wide = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x):
        out = self.bn3(self.conv3(self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))))
        out += x if self.downsample is None else self.downsample(x)
        return out


@export("torchvision.models.ResNet")
class ResNet(nn.Module):
    def __init__(
        self,
        block,
        layers,
        num_classes=1000,
        zero_init_residual=False,
        groups=1,
        width_per_group=64,
        replace_stride_with_dilation=None,
        norm_layer=None,
    ):
        self._norm_layer = nn.BatchNorm2d if norm_layer is None else norm_layer
        self.inplanes, self.dilation, self.groups, self.base_width = 64, 1, groups, width_per_group
        dilated = replace_stride_with_dilation or (False, False, False)
        self.conv1 = nn.Conv2d(colour(), 64, 7, 2, 3, bias=False)
        self.bn1, self.relu = self._norm_layer(64), nn.ReLU(True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2 = self._make_layer(block, 128, layers[1], 2, dilated[0])
        self.layer3 = self._make_layer(block, 256, layers[2], 2, dilated[1])
        self.layer4 = self._make_layer(block, 512, layers[3], 2, dilated[2])
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(features(512 * block.expansion), num_classes)

    def _make_layer(self, block, planes, blocks, stride=1, dilate=False):
        norm, wide, dilation = self._norm_layer, planes * block.expansion, self.dilation
        if dilate:
            self.dilation, stride = dilation * stride, 1
        shortcut = None
        if stride != 1 or self.inplanes != wide:
            shortcut = nn.Sequential(conv1x1(self.inplanes, wide, stride), norm(wide))
        shared = {"groups": self.groups, "base_width": self.base_width, "norm_layer": norm}
        first = block(self.inplanes, planes, stride, shortcut, dilation=dilation, **shared)
        self.inplanes = wide
        others = [block(wide, planes, dilation=self.dilation, **shared) for _ in range(blocks - 1)]
        return nn.Sequential(first, *others)

    def _forward_impl(self, x):
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))

    def forward(self, x):
        return self._forward_impl(x)


_FIFTY, _HUNDRED = (3, 4, 6, 3), (3, 4, 23, 3)

resnet18 = export("torchvision.models.resnet18")(builder(ResNet, BasicBlock, (2, 2, 2, 2)))
resnet34 = export("torchvision.models.resnet34")(builder(ResNet, BasicBlock, _FIFTY))
resnet50 = export("torchvision.models.resnet50")(builder(ResNet, Bottleneck, _FIFTY))
resnet101 = export("torchvision.models.resnet101")(builder(ResNet, Bottleneck, _HUNDRED))
resnet152 = export("torchvision.models.resnet152")(builder(ResNet, Bottleneck, (3, 8, 36, 3)))
resnext50_32x4d = export("torchvision.models.resnext50_32x4d")(
    builder(ResNet, Bottleneck, _FIFTY, groups=32, width_per_group=4)
)
resnext101_32x8d = export("torchvision.models.resnext101_32x8d")(
    builder(ResNet, Bottleneck, _HUNDRED, groups=32, width_per_group=8)
)
resnext101_64x4d = export("torchvision.models.resnext101_64x4d")(
    builder(ResNet, Bottleneck, _HUNDRED, groups=64, width_per_group=4)
)
wide_resnet50_2 = export("torchvision.models.wide_resnet50_2")(
    builder(ResNet, Bottleneck, _FIFTY, width_per_group=128)
)
wide_resnet101_2 = export("torchvision.models.wide_resnet101_2")(
    builder(ResNet, Bottleneck, _HUNDRED, width_per_group=128)
)


@export("torchvision.models.IntermediateLayerGetter")
class IntermediateLayerGetter(nn.ModuleDict):
    """A model's children, as far as the last one whose result is wanted."""

    def __init__(self, model, return_layers):
        self.return_layers = return_layers
        missing = len(return_layers)
        for name, child in model.named_children():
            if missing:
                self[name] = child
                missing -= name in return_layers

    def forward(self, x):
        results = {}
        for name, child in self.items():
            x = child(x)
            if name in self.return_layers:
                results[self.return_layers[name]] = x
        return results


def _unit(before, after, kernel, dilation=1):
    conv = nn.Conv2d(before, after, kernel, 1, kernel // 2 * dilation, dilation, bias=False)
    return conv, nn.BatchNorm2d(after), nn.ReLU()


@export("torchvision.models.segmentation.FCNHead")
class FCNHead(nn.Sequential):
    def __init__(self, in_channels, channels):
        inner = in_channels // 4
        last = nn.Conv2d(inner, channels, 1)
        super().__init__(*_unit(in_channels, inner, 3), nn.Dropout(), last)


def _stretched(x, like):
    return functional.interpolate(x, size=like.shape[-2:], mode="bilinear")


class ASPPPooling(nn.Sequential):
    def forward(self, x):
        return _stretched(super().forward(x), x)


class ASPP(nn.Module):
    def __init__(self, channels, rates):
        branches = [nn.Sequential(*_unit(channels, 256, 3, rate)) for rate in rates]
        pooled = ASPPPooling(nn.AdaptiveAvgPool2d(1), *_unit(channels, 256, 1))
        self.convs = nn.ModuleList([nn.Sequential(*_unit(channels, 256, 1)), *branches, pooled])
        self.project = nn.Sequential(*_unit(256 * len(self.convs), 256, 1), nn.Dropout())

    def forward(self, x):
        return self.project(torch.cat([branch(x) for branch in self.convs], 1))


@export("torchvision.models.segmentation.DeepLabHead")
class DeepLabHead(nn.Sequential):
    def __init__(self, in_channels, num_classes, atrous_rates=(12, 24, 36)):
        last = nn.Conv2d(256, num_classes, 1)
        super().__init__(ASPP(in_channels, atrous_rates), *_unit(256, 256, 3), last)


class Segmentation(nn.Module):
    def __init__(self, depths, head, classes, auxiliary):
        trunk = ResNet(Bottleneck, depths, replace_stride_with_dilation=(False, True, True))
        taps = {"layer4": "out", "layer3": "aux"} if auxiliary else {"layer4": "out"}
        self.backbone = IntermediateLayerGetter(trunk, taps)
        self.classifier = head(2048, classes)
        self.aux_classifier = FCNHead(1024, classes) if auxiliary else None

    def forward(self, x):
        maps = self.backbone(x)
        results = {"out": _stretched(self.classifier(maps["out"]), x)}
        if self.aux_classifier is not None:
            results["aux"] = _stretched(self.aux_classifier(maps["aux"]), x)
        return results


def _segmenter(depths, head):
    def build(*args, **options):
        pretrained = is_pretrained(args, options)
        if options.get("num_classes", 0) is None:
            del options["num_classes"]
        classes = classes_of(pretrained, options, _VOC_CLASSES)
        if pretrained is None:
            return unknown()
        return Segmentation(depths, head, classes, pretrained or options.get("aux_loss"))

    return build


fcn_resnet50 = export("torchvision.models.segmentation.fcn_resnet50")(_segmenter(_FIFTY, FCNHead))
fcn_resnet101 = export("torchvision.models.segmentation.fcn_resnet101")(
    _segmenter(_HUNDRED, FCNHead)
)
deeplabv3_resnet50 = export("torchvision.models.segmentation.deeplabv3_resnet50")(
    _segmenter(_FIFTY, DeepLabHead)
)
deeplabv3_resnet101 = export("torchvision.models.segmentation.deeplabv3_resnet101")(
    _segmenter(_HUNDRED, DeepLabHead)
)
