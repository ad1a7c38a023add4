"""The models of inverted residual blocks: MobileNet, EfficientNet and ShuffleNet."""

from math import ceil

import torch
from dryfit.intrinsics import export, is_unknown, unknown
from torch import nn
from torch.nn import functional

from dryfit.libraries.torchvision.prelude.model_parts import (
    Classifier,
    Conv2dNormActivation,
    SqueezeExcitation,
    StochasticDepth,
    builder,
    colour,
    features,
    rounded_width,
)

# Options that change the design, and that are not followed.
_REDESIGNS = ("inverted_residual_setting", "block", "reduced_tail", "dilated", "last_channel")


def _unit(before, after, kernel, activation, stride=1, groups=1):
    padding, norm = kernel // 2, nn.BatchNorm2d
    return Conv2dNormActivation(before, after, kernel, stride, padding, groups, norm, activation)


def _widened(before, wide, kernel, stride, activation):
    """The start of a block: more channels, then a convolution of each by itself."""
    each = _unit(wide, wide, kernel, activation, stride, wide)
    return [each] if wide == before else [_unit(before, wide, 1, activation), each]


class InvertedResidual(nn.Module):
    def __init__(self, name, steps, before, after, stride):
        setattr(self, name, nn.Sequential(*steps))
        self._name, self.out_channels = name, after
        self.use_res_connect = stride == 1 and before == after

    def forward(self, x):
        result = getattr(self, self._name)(x)
        return result + x if self.use_res_connect else result


def _following(model):
    def build(*design, **options):
        unusual = [name for name in _REDESIGNS if options.pop(name, None)]
        norm = options.pop("norm_layer", None)
        if unusual or norm is not None or is_unknown(options.get("width_mult")):
            return unknown()
        return model(*design, **options)

    return build


# Each stage's widening, channels, blocks and stride.
_SECOND_STAGES = (
    (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2),
    (6, 320, 1, 1),
)  # fmt: skip


class MobileNetV2(nn.Module):
    def __init__(self, num_classes=1000, width_mult=1.0, round_nearest=8, dropout=0.2):
        before = rounded_width(32 * width_mult, round_nearest)
        self.last_channel = features(rounded_width(1280 * max(width_mult, 1), round_nearest))
        blocks = [_unit(colour(), before, 3, nn.ReLU6, 2)]
        for widening, channels, depth, first_stride in _SECOND_STAGES:
            after = rounded_width(channels * width_mult, round_nearest)
            for stride in [first_stride] + [1] * (depth - 1):
                wide = before * widening
                steps = _widened(before, wide, 3, stride, nn.ReLU6)
                steps += [nn.Conv2d(wide, after, 1, bias=False), nn.BatchNorm2d(after)]
                blocks.append(InvertedResidual("conv", steps, before, after, stride))
                before = after
        self.features = nn.Sequential(*blocks, _unit(before, self.last_channel, 1, nn.ReLU6))
        self.classifier = nn.Sequential(nn.Dropout(), nn.Linear(self.last_channel, num_classes))

    def forward(self, x):
        return self.classifier(functional.adaptive_avg_pool2d(self.features(x), (1, 1)).flatten(1))


mobilenet_v2 = export("torchvision.models.mobilenet_v2")(builder(_following(MobileNetV2)))

# Each block's kernel, inner channels, channels, stride, and whether it squeezes and excites.
_LARGE = (
    (3, 16, 16, 1, 0), (3, 64, 24, 2, 0), (3, 72, 24, 1, 0), (5, 72, 40, 2, 1), (5, 120, 40, 1, 1),
    (5, 120, 40, 1, 1), (3, 240, 80, 2, 0), (3, 200, 80, 1, 0), (3, 184, 80, 1, 0),
    (3, 184, 80, 1, 0), (3, 480, 112, 1, 1), (3, 672, 112, 1, 1), (5, 672, 160, 2, 1),
    (5, 960, 160, 1, 1), (5, 960, 160, 1, 1),
)  # fmt: skip
_SMALL = (
    (3, 16, 16, 2, 1), (3, 72, 24, 2, 0), (3, 88, 24, 1, 0), (5, 96, 40, 2, 1), (5, 240, 40, 1, 1),
    (5, 240, 40, 1, 1), (5, 120, 48, 1, 1), (5, 144, 48, 1, 1), (5, 288, 96, 2, 1),
    (5, 576, 96, 1, 1), (5, 576, 96, 1, 1),
)  # fmt: skip


class MobileNetV3(Classifier):
    def __init__(self, design, rectified, hidden, num_classes=1000, width_mult=1.0, dropout=0.2):
        """The first blocks, as many as `rectified`, have a plain activation."""
        before, hidden = rounded_width(16 * width_mult), rounded_width(hidden * width_mult)
        blocks = [_unit(colour(), before, 3, nn.Hardswish, 2)]
        for index, (kernel, inner, channels, stride, excites) in enumerate(design):
            wide, after = rounded_width(inner * width_mult), rounded_width(channels * width_mult)
            activation = nn.ReLU if index < rectified else nn.Hardswish
            steps = _widened(before, wide, kernel, stride, activation)
            if excites:
                narrow = rounded_width(wide // 4)
                steps.append(SqueezeExcitation(wide, narrow, nn.ReLU, nn.Hardsigmoid))
            steps.append(_unit(wide, after, 1, None))
            blocks.append(InvertedResidual("block", steps, before, after, stride))
            before = after
        last = features(6 * before)
        self.features = nn.Sequential(*blocks, _unit(before, last, 1, nn.Hardswish))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(
            nn.Linear(last, hidden), nn.Hardswish(), nn.Dropout(), nn.Linear(hidden, num_classes)
        )


mobilenet_v3_large = export("torchvision.models.mobilenet_v3_large")(
    builder(_following(MobileNetV3), _LARGE, 6, 1280)
)
mobilenet_v3_small = export("torchvision.models.mobilenet_v3_small")(
    builder(_following(MobileNetV3), _SMALL, 3, 1024)
)


def _efficient_block(before, after, widening, kernel, stride, fused):
    wide = rounded_width(before * widening)
    if fused and wide == before:
        steps = [_unit(before, after, kernel, nn.SiLU, stride)]
    elif fused:
        steps = [_unit(before, wide, kernel, nn.SiLU, stride), _unit(wide, after, 1, None)]
    else:
        steps = _widened(before, wide, kernel, stride, nn.SiLU)
        steps += [SqueezeExcitation(wide, before // 4, nn.SiLU), _unit(wide, after, 1, None)]
    block = InvertedResidual("block", steps, before, after, stride)
    block.stochastic_depth = StochasticDepth()
    return block


class EfficientNet(Classifier):
    def __init__(self, before, stages, fused, last, num_classes=1000, **rates):
        """Each stage has a widening, a kernel, a stride, channels and blocks. The first are `fused`."""
        parts = [_unit(colour(), before, 3, nn.SiLU, 2)]
        for index, (widening, kernel, first_stride, after, depth) in enumerate(stages):
            blocks = []
            for stride in [first_stride] + [1] * (depth - 1):
                blocks.append(
                    _efficient_block(before, after, widening, kernel, stride, index < fused)
                )
                before = after
            parts.append(nn.Sequential(*blocks))
        last = features(last or 4 * before)
        self.features = nn.Sequential(*parts, _unit(before, last, 1, nn.SiLU))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(nn.Dropout(), nn.Linear(last, num_classes))


_BASELINE = (
    (1, 3, 1, 16, 1), (6, 3, 2, 24, 2), (6, 5, 2, 40, 2), (6, 3, 2, 80, 3), (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4), (6, 3, 1, 320, 1),
)  # fmt: skip


def _scaled(width, depth):
    stages = [(*row[:3], rounded_width(row[3] * width), ceil(row[4] * depth)) for row in _BASELINE]
    return builder(_following(EfficientNet), rounded_width(32 * width), stages, 0, None)


def _second(channels, depths):
    design = zip((1, 4, 4, 4, 6, 6, 6), (3,) * 7, (1, 2, 2, 2, 1, 2, 1), channels, depths)
    return builder(_following(EfficientNet), channels[0], list(design), 3, 1280)


efficientnet_b0 = export("torchvision.models.efficientnet_b0")(_scaled(1.0, 1.0))
efficientnet_b1 = export("torchvision.models.efficientnet_b1")(_scaled(1.0, 1.1))
efficientnet_b2 = export("torchvision.models.efficientnet_b2")(_scaled(1.1, 1.2))
efficientnet_b3 = export("torchvision.models.efficientnet_b3")(_scaled(1.2, 1.4))
efficientnet_b4 = export("torchvision.models.efficientnet_b4")(_scaled(1.4, 1.8))
efficientnet_b5 = export("torchvision.models.efficientnet_b5")(_scaled(1.6, 2.2))
efficientnet_b6 = export("torchvision.models.efficientnet_b6")(_scaled(1.8, 2.6))
efficientnet_b7 = export("torchvision.models.efficientnet_b7")(_scaled(2.0, 3.1))
efficientnet_v2_s = export("torchvision.models.efficientnet_v2_s")(
    _second((24, 48, 64, 128, 160, 256), (2, 4, 4, 6, 9, 15))
)
efficientnet_v2_m = export("torchvision.models.efficientnet_v2_m")(
    _second((24, 48, 80, 160, 176, 304, 512), (3, 5, 5, 7, 14, 18, 5))
)
efficientnet_v2_l = export("torchvision.models.efficientnet_v2_l")(
    _second((32, 64, 96, 192, 224, 384, 640), (4, 7, 7, 10, 19, 25, 7))
)


def _pointwise(before, after):
    return nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)


def _depthwise(channels, stride):
    return nn.Conv2d(channels, channels, 3, stride, 1, 1, channels, False), nn.BatchNorm2d(channels)


class ShuffleUnit(nn.Module):
    def __init__(self, before, half, stride):
        self.stride = stride
        side = (*_depthwise(before, 2), *_pointwise(before, half)) if stride > 1 else ()
        self.branch1 = nn.Sequential(*side)
        self.branch2 = nn.Sequential(
            *_pointwise(before, half), *_depthwise(half, stride), *_pointwise(half, half)
        )

    def forward(self, x):
        left, right = (x, x) if self.stride > 1 else x.chunk(2, 1)
        return torch.cat([self.branch1(left), self.branch2(right)], 1)


def _shuffle_stage(before, after, depth):
    others = [ShuffleUnit(after // 2, after // 2, 1) for _ in range(depth - 1)]
    return nn.Sequential(ShuffleUnit(before, after // 2, 2), *others)


class ShuffleNetV2(nn.Module):
    def __init__(self, width, last, num_classes=1000):
        first = nn.Conv2d(colour(), 24, 3, 2, 1, bias=False)
        self.conv1 = nn.Sequential(first, nn.BatchNorm2d(24), nn.ReLU(True))
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.stage2 = _shuffle_stage(24, width, 4)
        self.stage3 = _shuffle_stage(width, 2 * width, 8)
        self.stage4 = _shuffle_stage(2 * width, 4 * width, 4)
        self.conv5 = nn.Sequential(*_pointwise(4 * width, features(last)))
        self.fc = nn.Linear(features(last), num_classes)

    def forward(self, x):
        x = self.stage4(self.stage3(self.stage2(self.maxpool(self.conv1(x)))))
        return self.fc(self.conv5(x).mean([2, 3]))


shufflenet_v2_x0_5 = export("torchvision.models.shufflenet_v2_x0_5")(
    builder(ShuffleNetV2, 48, 1024)
)
shufflenet_v2_x1_0 = export("torchvision.models.shufflenet_v2_x1_0")(
    builder(ShuffleNetV2, 116, 1024)
)
shufflenet_v2_x1_5 = export("torchvision.models.shufflenet_v2_x1_5")(
    builder(ShuffleNetV2, 176, 1024)
)
shufflenet_v2_x2_0 = export("torchvision.models.shufflenet_v2_x2_0")(
    builder(ShuffleNetV2, 244, 2048)
)
