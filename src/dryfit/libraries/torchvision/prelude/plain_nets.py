"""AlexNet, VGG, SqueezeNet and DenseNet."""

import torch
from dryfit.intrinsics import export
from torch import nn
from torch.nn import functional

from dryfit.libraries.torchvision.prelude.model_parts import Classifier, builder, colour, features


def _convolved(before, after, kernel=3, stride=1, padding=1):
    return nn.Conv2d(before, after, kernel, stride, padding), nn.ReLU(True)


@export("torchvision.models.AlexNet")
class AlexNet(Classifier):
    def __init__(self, num_classes=1000, dropout=0.5):
        self.features = nn.Sequential(
            *_convolved(colour(), 64, 11, 4, 2), nn.MaxPool2d(3, 2),
            *_convolved(64, 192, 5, 1, 2), nn.MaxPool2d(3, 2),
            *_convolved(192, 384), *_convolved(384, 256), *_convolved(256, 256), nn.MaxPool2d(3, 2),
        )  # fmt: skip
        self.avgpool = nn.AdaptiveAvgPool2d((6, 6))
        self.classifier = nn.Sequential(
            nn.Dropout(), nn.Linear(features(9216), 4096), nn.ReLU(True),
            nn.Dropout(), nn.Linear(4096, 4096), nn.ReLU(True),
            nn.Linear(4096, num_classes),
        )  # fmt: skip


alexnet = export("torchvision.models.alexnet")(builder(AlexNet))


@export("torchvision.models.VGG")
class VGG(Classifier):
    def __init__(self, features, num_classes=1000, init_weights=True, dropout=0.5):
        self.features = features
        self.avgpool = nn.AdaptiveAvgPool2d((7, 7))
        self.classifier = nn.Sequential(
            nn.Linear(25088, 4096), nn.ReLU(True), nn.Dropout(),
            nn.Linear(4096, 4096), nn.ReLU(True), nn.Dropout(),
            nn.Linear(4096, num_classes),
        )  # fmt: skip


def _vgg(depths, normalised, **options):
    steps, before = [], colour()
    for width, depth in zip((64, 128, 256, 512, 512), depths):
        for _ in range(depth):
            conv, activation = _convolved(before, width)
            steps += [conv, nn.BatchNorm2d(width), activation] if normalised else [conv, activation]
            before = width
        steps.append(nn.MaxPool2d(2, 2))
    return VGG(nn.Sequential(*steps), **options)


vgg11 = export("torchvision.models.vgg11")(builder(_vgg, (1, 1, 2, 2, 2), False))
vgg13 = export("torchvision.models.vgg13")(builder(_vgg, (2, 2, 2, 2, 2), False))
vgg16 = export("torchvision.models.vgg16")(builder(_vgg, (2, 2, 3, 3, 3), False))
vgg19 = export("torchvision.models.vgg19")(builder(_vgg, (2, 2, 4, 4, 4), False))
vgg11_bn = export("torchvision.models.vgg11_bn")(builder(_vgg, (1, 1, 2, 2, 2), True))
vgg13_bn = export("torchvision.models.vgg13_bn")(builder(_vgg, (2, 2, 2, 2, 2), True))
vgg16_bn = export("torchvision.models.vgg16_bn")(builder(_vgg, (2, 2, 3, 3, 3), True))
vgg19_bn = export("torchvision.models.vgg19_bn")(builder(_vgg, (2, 2, 4, 4, 4), True))


class Fire(nn.Module):
    def __init__(self, before, narrow):
        self.squeeze, self.squeeze_activation = _convolved(before, narrow, 1, 1, 0)
        self.expand1x1, self.expand1x1_activation = _convolved(narrow, 4 * narrow, 1, 1, 0)
        self.expand3x3, self.expand3x3_activation = _convolved(narrow, 4 * narrow)

    def forward(self, x):
        x = self.squeeze(x)
        return torch.cat([self.expand1x1(x), self.expand3x3(x)], 1)


class SqueezeNet(nn.Module):
    def __init__(self, width, kernel, pooled, num_classes=1000, dropout=0.5):
        """`pooled` numbers the modules that have pooling before them."""
        self.num_classes = num_classes
        steps = [*_convolved(colour(), width, kernel, 2, 0)]
        for index, narrow in enumerate((16, 16, 32, 32, 48, 48, 64, 64)):
            steps += [nn.MaxPool2d(3, 2, ceil_mode=True)] if index in pooled else []
            steps.append(Fire(width, narrow))
            width = 8 * narrow
        self.features = nn.Sequential(*steps)
        last = _convolved(features(512), num_classes, 1, 1, 0)
        self.classifier = nn.Sequential(nn.Dropout(), *last, nn.AdaptiveAvgPool2d((1, 1)))

    def forward(self, x):
        return self.classifier(self.features(x)).flatten(1)


squeezenet1_0 = export("torchvision.models.squeezenet1_0")(builder(SqueezeNet, 96, 7, (0, 3, 7)))
squeezenet1_1 = export("torchvision.models.squeezenet1_1")(builder(SqueezeNet, 64, 3, (0, 2, 4)))


class _DenseLayer(nn.Module):
    def __init__(self, before, narrow, growth):
        self.norm1, self.relu1 = nn.BatchNorm2d(before), nn.ReLU(True)
        self.conv1 = nn.Conv2d(before, narrow, 1, bias=False)
        self.norm2, self.relu2 = nn.BatchNorm2d(narrow), nn.ReLU(True)
        self.conv2 = nn.Conv2d(narrow, growth, 3, 1, 1, bias=False)

    def forward(self, input):
        x = torch.cat(input, 1) if isinstance(input, list) else input
        return self.conv2(self.norm2(self.conv1(self.norm1(x))))


class _DenseBlock(nn.ModuleDict):
    def forward(self, x):
        for layer in self.children():
            x = torch.cat([x, layer([x])], 1)
        return x


@export("torchvision.models.DenseNet")
class DenseNet(nn.Module):
    def __init__(
        self,
        growth_rate=32,
        block_config=(6, 12, 24, 16),
        num_init_features=64,
        bn_size=4,
        drop_rate=0,
        num_classes=1000,
        memory_efficient=False,
    ):
        width = num_init_features
        steps = {
            "conv0": nn.Conv2d(colour(), width, 7, 2, 3, bias=False),
            "norm0": nn.BatchNorm2d(width),
            "relu0": nn.ReLU(True),
            "pool0": nn.MaxPool2d(3, 2, 1),
        }
        for number, depth in enumerate(block_config, 1):
            block = steps[f"denseblock{number}"] = _DenseBlock()
            for index in range(depth):
                layer = _DenseLayer(width + index * growth_rate, bn_size * growth_rate, growth_rate)
                block[f"denselayer{index + 1}"] = layer
            width += depth * growth_rate
            if number < len(block_config):
                halving = {
                    "norm": nn.BatchNorm2d(width),
                    "relu": nn.ReLU(True),
                    "conv": nn.Conv2d(width, width // 2, 1, bias=False),
                    "pool": nn.AvgPool2d(2, 2),
                }
                steps[f"transition{number}"] = nn.Sequential(halving)
                width //= 2
        steps["norm5"] = nn.BatchNorm2d(width)
        self.features = nn.Sequential(steps)
        self.classifier = nn.Linear(features(width), num_classes)

    def forward(self, x):
        return self.classifier(functional.adaptive_avg_pool2d(self.features(x), (1, 1)).flatten(1))


densenet121 = export("torchvision.models.densenet121")(builder(DenseNet, 32, (6, 12, 24, 16), 64))
densenet161 = export("torchvision.models.densenet161")(builder(DenseNet, 48, (6, 12, 36, 24), 96))
densenet169 = export("torchvision.models.densenet169")(builder(DenseNet, 32, (6, 12, 32, 32), 64))
densenet201 = export("torchvision.models.densenet201")(builder(DenseNet, 32, (6, 12, 48, 32), 64))
