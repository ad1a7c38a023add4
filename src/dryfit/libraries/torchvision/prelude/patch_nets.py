"""The models that begin by cutting an image into patches: vision transformers and ConvNeXt."""

import torch
from dryfit.intrinsics import (
    export,
    is_unknown,
    noted,
    require_equal,
    unknown,
)
from torch import nn
from torchvision.internal import side_for

from dryfit.libraries.torchvision.prelude.model_parts import (
    Conv2dNormActivation,
    Permute,
    StochasticDepth,
    builder,
    classes_of,
    colour,
    features,
    is_pretrained,
)


class EncoderBlock(nn.Module):
    def __init__(self, heads, width, inner):
        self.ln_1 = nn.LayerNorm(width)
        self.self_attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.dropout, self.ln_2 = nn.Dropout(), nn.LayerNorm(width)
        self.mlp = nn.Sequential(
            nn.Linear(width, inner), nn.GELU(), nn.Dropout(), nn.Linear(inner, width), nn.Dropout()
        )

    def forward(self, input):
        x = self.ln_1(input)
        x = input + self.self_attention(x, x, x, need_weights=False)[0]
        return x + self.mlp(self.ln_2(x))


class Encoder(nn.Module):
    def __init__(self, length, depth, heads, width, inner):
        self.pos_embedding = nn.Parameter(torch.empty(1, length, width))
        self.dropout = nn.Dropout()
        blocks = {f"encoder_layer_{i}": EncoderBlock(heads, width, inner) for i in range(depth)}
        self.layers, self.ln = nn.Sequential(blocks), nn.LayerNorm(width)

    def forward(self, input):
        return self.ln(self.layers(input + self.pos_embedding))


class VisionTransformer(nn.Module):
    def __init__(self, side, patch, depth, heads, width, inner, classes):
        self.image_size, self.patch_size, self.num_classes = side, patch, classes
        self.hidden_dim, self.mlp_dim, self.seq_length = width, inner, (side // patch) ** 2 + 1
        self.conv_proj = nn.Conv2d(colour(), width, patch, patch)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.encoder = Encoder(self.seq_length, depth, heads, width, inner)
        self.heads = nn.Sequential({"head": nn.Linear(width, classes)})

    def _process_input(self, x):
        rows, _, height, width = x.shape
        side = self.image_size
        for given in (height, width):
            require_equal(
                given,
                side,
                "pinned-input-size",
                f"this model takes images of {side} by {side}, not of {height} by {width}",
                notes=["its position embedding has a row for each patch, which fixes the size"],
                advice=f"resize the images to {side} by {side}",
                raises="AssertionError",
            )
        patches = (height // self.patch_size) * (width // self.patch_size)
        return self.conv_proj(x).reshape(rows, self.hidden_dim, patches).permute(0, 2, 1)

    def forward(self, x):
        x = self._process_input(x)
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], 1)
        return self.heads(self.encoder(x)[:, 0])


def _transformer(name, patch, depth, heads, width, inner):
    def build(*args, **options):
        side = options.get("image_size", side_for(name, options.get("weights")))
        classes = classes_of(is_pretrained(args, options), options)
        if is_unknown(side) or options.get("representation_size") or "conv_stem_configs" in options:
            return unknown()
        side = noted(side, f"this model is built for images of {side} by {side}")
        return VisionTransformer(side, patch, depth, heads, features(width), inner, classes)

    return build


vit_b_16 = export("torchvision.models.vit_b_16")(_transformer("ViT_B_16", 16, 12, 12, 768, 3072))
vit_b_32 = export("torchvision.models.vit_b_32")(_transformer("ViT_B_32", 32, 12, 12, 768, 3072))
vit_l_16 = export("torchvision.models.vit_l_16")(_transformer("ViT_L_16", 16, 24, 16, 1024, 4096))
vit_l_32 = export("torchvision.models.vit_l_32")(_transformer("ViT_L_32", 32, 24, 16, 1024, 4096))
vit_h_14 = export("torchvision.models.vit_h_14")(_transformer("ViT_H_14", 14, 32, 16, 1280, 5120))


@export("torchvision.models.LayerNorm2d")
class LayerNorm2d(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class CNBlock(nn.Module):
    def __init__(self, width):
        self.block = nn.Sequential(
            nn.Conv2d(width, width, 7, 1, 3, 1, width), Permute((0, 2, 3, 1)), nn.LayerNorm(width),
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), Permute((0, 3, 1, 2)),
        )  # fmt: skip
        self.layer_scale = nn.Parameter(torch.ones(width, 1, 1))
        self.stochastic_depth = StochasticDepth()

    def forward(self, input):
        return input + self.block(input)


class ConvNeXt(nn.Module):
    def __init__(
        self, width, longest, num_classes=1000, stochastic_depth_prob=0.0, layer_scale=0.0
    ):
        parts = [Conv2dNormActivation(colour(), width, 4, 4, 0, 1, LayerNorm2d, None, bias=True)]
        for index, depth in enumerate((3, 3, longest, 3)):
            if index:
                parts.append(nn.Sequential(LayerNorm2d(width), nn.Conv2d(width, 2 * width, 2, 2)))
                width *= 2
            parts.append(nn.Sequential(*[CNBlock(width) for _ in range(depth)]))
        self.features, self.avgpool = nn.Sequential(*parts), nn.AdaptiveAvgPool2d(1)
        last = nn.Linear(features(width), num_classes)
        self.classifier = nn.Sequential(LayerNorm2d(width), nn.Flatten(1), last)

    def forward(self, x):
        return self.classifier(self.avgpool(self.features(x)))


convnext_tiny = export("torchvision.models.convnext_tiny")(builder(ConvNeXt, 96, 9))
convnext_small = export("torchvision.models.convnext_small")(builder(ConvNeXt, 96, 27))
convnext_base = export("torchvision.models.convnext_base")(builder(ConvNeXt, 128, 27))
convnext_large = export("torchvision.models.convnext_large")(builder(ConvNeXt, 192, 27))
