"""GoogLeNet and Inception v3, which give further outputs while they are trained."""

from collections import namedtuple

import torch
from dryfit.intrinsics import export, is_unknown, unknown
from torch import nn
from torch.nn import functional

from dryfit.libraries.torchvision.prelude.model_parts import (
    classes_of,
    colour,
    features,
    is_pretrained,
)

GoogLeNetOutputs = export("torchvision.models.GoogLeNetOutputs")(
    namedtuple("GoogLeNetOutputs", ["logits", "aux_logits2", "aux_logits1"])
)
InceptionOutputs = export("torchvision.models.InceptionOutputs")(
    namedtuple("InceptionOutputs", ["logits", "aux_logits"])
)


class BasicConv2d(nn.Module):
    def __init__(self, before, after, kernel=1, stride=1, padding=0):
        self.conv = nn.Conv2d(before, after, kernel, stride, padding, bias=False)
        self.bn = nn.BatchNorm2d(after)

    def forward(self, x):
        return self.bn(self.conv(x))


def _pool(kernel):
    return nn.MaxPool2d(kernel, 2, ceil_mode=True)


def _widening(before, narrow, after):
    return nn.Sequential(BasicConv2d(before, narrow), BasicConv2d(narrow, after, 3, 1, 1))


class Inception(nn.Module):
    def __init__(self, before, plain, first, second, pooled):
        self.branch1 = BasicConv2d(before, plain)
        self.branch2, self.branch3 = _widening(before, *first), _widening(before, *second)
        self.branch4 = nn.Sequential(nn.MaxPool2d(3, 1, 1), BasicConv2d(before, pooled))

    def forward(self, x):
        return torch.cat([self.branch1(x), self.branch2(x), self.branch3(x), self.branch4(x)], 1)


class EarlyHead(nn.Module):
    def __init__(self, before, classes):
        self.conv = BasicConv2d(before, 128)
        self.fc1, self.fc2 = nn.Linear(2048, 1024), nn.Linear(1024, classes)
        self.dropout = nn.Dropout()

    def forward(self, x):
        return self.fc2(self.fc1(self.conv(functional.adaptive_avg_pool2d(x, (4, 4))).flatten(1)))


def _through(model, x, *names):
    for name in names:
        x = getattr(model, name)(x)
    return x


def _recoloured(model, x):
    """Rescaling picks the first three channels one by one."""
    return torch.cat([x[:, [0]], x[:, [1]], x[:, [2]]], 1) if model.transform_input else x


class GoogLeNet(nn.Module):
    def __init__(self, classes, aux_logits, transform_input):
        self.aux_logits, self.transform_input = aux_logits, transform_input
        self.conv1, self.maxpool1 = BasicConv2d(colour(), 64, 7, 2, 3), _pool(3)
        self.conv2, self.conv3 = BasicConv2d(64, 64), BasicConv2d(64, 192, 3, 1, 1)
        self.maxpool2 = _pool(3)
        self.inception3a = Inception(192, 64, (96, 128), (16, 32), 32)
        self.inception3b = Inception(256, 128, (128, 192), (32, 96), 64)
        self.maxpool3 = _pool(3)
        self.inception4a = Inception(480, 192, (96, 208), (16, 48), 64)
        self.inception4b = Inception(512, 160, (112, 224), (24, 64), 64)
        self.inception4c = Inception(512, 128, (128, 256), (24, 64), 64)
        self.inception4d = Inception(512, 112, (144, 288), (32, 64), 64)
        self.inception4e = Inception(528, 256, (160, 320), (32, 128), 128)
        self.maxpool4 = _pool(2)
        self.inception5a = Inception(832, 256, (160, 320), (32, 128), 128)
        self.inception5b = Inception(832, 384, (192, 384), (48, 128), 128)
        self.aux1 = EarlyHead(512, classes) if aux_logits else None
        self.aux2 = EarlyHead(528, classes) if aux_logits else None
        self.avgpool, self.dropout = nn.AdaptiveAvgPool2d((1, 1)), nn.Dropout()
        self.fc = nn.Linear(features(1024), classes)

    def forward(self, x):
        x = _through(self, _recoloured(self, x), "conv1", "maxpool1", "conv2", "conv3", "maxpool2")
        x = _through(self, x, "inception3a", "inception3b", "maxpool3", "inception4a")
        first = self.aux1(x) if self.aux1 is not None and self.training else None
        x = _through(self, x, "inception4b", "inception4c", "inception4d")
        second = self.aux2(x) if self.aux2 is not None and self.training else None
        x = _through(self, x, "inception4e", "maxpool4", "inception5a", "inception5b", "avgpool")
        logits = self.fc(self.dropout(x.flatten(1)))
        return (
            GoogLeNetOutputs(logits, second, first) if self.training and self.aux_logits else logits
        )


def _built(model, args, options, keeps_heads):
    pretrained = is_pretrained(args, options)
    classes = classes_of(pretrained, options)
    if pretrained is None or "blocks" in options or "inception_blocks" in options:
        return unknown()
    heads = options.get("aux_logits", keeps_heads or not pretrained)
    if is_unknown(heads):
        return unknown()
    return model(classes, heads, options.get("transform_input", pretrained))


@export("torchvision.models.googlenet")
def googlenet(*args, **options):
    return _built(GoogLeNet, args, options, False)


_WIDE, _TALL = ((1, 7), 1, (0, 3)), ((7, 1), 1, (3, 0))
_SAME, _HALVING = (3, 1, 1), (3, 2)


class Mixed(nn.Module):
    """Branches side by side. A branch is a name and its convolutions, each from its channels on.

    The branch that a `halving` block adds is the pooled input.
    """

    def __init__(self, before, halving, *branches):
        self._halving, self._branches = halving, []
        for name, *steps in branches:
            numbered = [f"{name}_{number}" for number in range(1, len(steps) + 1)]
            names, width = numbered if len(steps) > 1 else [name], before
            for each, step in zip(names, steps):
                setattr(self, each, BasicConv2d(width, *step))
                width = step[0]
            self._branches.append(names)

    def forward(self, x):
        results = [_through(self, x, *names) for names in self._branches]
        return torch.cat(
            [*results, functional.max_pool2d(x, 3, 2)] if self._halving else results, 1
        )


def _early(before, pooled):
    return Mixed(
        before,
        False,
        ("branch1x1", (64,)),
        ("branch5x5", (48,), (64, 5, 1, 2)),
        ("branch3x3dbl", (64,), (96, *_SAME), (96, *_SAME)),
        ("branch_pool", (pooled,)),
    )


def _middle(inner):
    return Mixed(
        768,
        False,
        ("branch1x1", (192,)),
        ("branch7x7", (inner,), (inner, *_WIDE), (192, *_TALL)),
        (
            "branch7x7dbl",
            (inner,),
            (inner, *_TALL),
            (inner, *_WIDE),
            (inner, *_TALL),
            (192, *_WIDE),
        ),
        ("branch_pool", (192,)),
    )


def _fork():
    return BasicConv2d(384, 384, (1, 3), 1, (0, 1)), BasicConv2d(384, 384, (3, 1), 1, (1, 0))


class Forked(nn.Module):
    def __init__(self, before):
        self.branch1x1, self.branch3x3_1 = BasicConv2d(before, 320), BasicConv2d(before, 384)
        self.branch3x3_2a, self.branch3x3_2b = _fork()
        self.branch3x3dbl_1 = BasicConv2d(before, 448)
        self.branch3x3dbl_2 = BasicConv2d(448, 384, *_SAME)
        self.branch3x3dbl_3a, self.branch3x3dbl_3b = _fork()
        self.branch_pool = BasicConv2d(before, 192)

    def forward(self, x):
        single, double = self.branch3x3_1(x), self.branch3x3dbl_2(self.branch3x3dbl_1(x))
        forks = [self.branch3x3_2a(single), self.branch3x3_2b(single)]
        forks += [self.branch3x3dbl_3a(double), self.branch3x3dbl_3b(double)]
        return torch.cat([self.branch1x1(x), *forks, self.branch_pool(x)], 1)


class InceptionAux(nn.Module):
    def __init__(self, classes):
        self.conv0, self.conv1 = BasicConv2d(768, 128), BasicConv2d(128, 768, 5)
        self.fc = nn.Linear(768, classes)

    def forward(self, x):
        x = self.conv1(self.conv0(functional.avg_pool2d(x, 5, 3)))
        return self.fc(functional.adaptive_avg_pool2d(x, (1, 1)).flatten(1))


class Inception3(nn.Module):
    def __init__(self, classes, aux_logits, transform_input):
        self.aux_logits, self.transform_input = aux_logits, transform_input
        self.Conv2d_1a_3x3 = BasicConv2d(colour(), 32, *_HALVING)
        self.Conv2d_2a_3x3, self.Conv2d_2b_3x3 = BasicConv2d(32, 32, 3), BasicConv2d(32, 64, *_SAME)
        self.maxpool1 = nn.MaxPool2d(3, 2)
        self.Conv2d_3b_1x1, self.Conv2d_4a_3x3 = BasicConv2d(64, 80), BasicConv2d(80, 192, 3)
        self.maxpool2 = nn.MaxPool2d(3, 2)
        self.Mixed_5b, self.Mixed_5c, self.Mixed_5d = (
            _early(192, 32),
            _early(256, 64),
            _early(288, 64),
        )
        self.Mixed_6a = Mixed(
            288,
            True,
            ("branch3x3", (384, *_HALVING)),
            ("branch3x3dbl", (64,), (96, *_SAME), (96, *_HALVING)),
        )
        self.Mixed_6b, self.Mixed_6c = _middle(128), _middle(160)
        self.Mixed_6d, self.Mixed_6e = _middle(160), _middle(192)
        self.AuxLogits = InceptionAux(classes) if aux_logits else None
        self.Mixed_7a = Mixed(
            768,
            True,
            ("branch3x3", (192,), (320, *_HALVING)),
            ("branch7x7x3", (192,), (192, *_WIDE), (192, *_TALL), (192, *_HALVING)),
        )
        self.Mixed_7b, self.Mixed_7c = Forked(1280), Forked(2048)
        self.avgpool, self.dropout = nn.AdaptiveAvgPool2d((1, 1)), nn.Dropout()
        self.fc = nn.Linear(features(2048), classes)

    def forward(self, x):
        x = _through(self, _recoloured(self, x), "Conv2d_1a_3x3", "Conv2d_2a_3x3", "Conv2d_2b_3x3")
        x = _through(self, x, "maxpool1", "Conv2d_3b_1x1", "Conv2d_4a_3x3", "maxpool2")
        x = _through(self, x, "Mixed_5b", "Mixed_5c", "Mixed_5d", "Mixed_6a")
        x = _through(self, x, "Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e")
        early = self.AuxLogits(x) if self.AuxLogits is not None and self.training else None
        x = _through(self, x, "Mixed_7a", "Mixed_7b", "Mixed_7c", "avgpool", "dropout")
        logits = self.fc(x.flatten(1))
        return InceptionOutputs(logits, early) if self.training and self.aux_logits else logits


@export("torchvision.models.inception_v3")
def inception_v3(*args, **options):
    return _built(Inception3, args, options, True)
