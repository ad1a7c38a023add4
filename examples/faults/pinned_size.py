"""Fault 3: the extractor is declared for the content image, and then given the style image."""

import keras
import numpy as np
from keras import layers, ops

CONTENT_SIZE = (64, 96)
STYLE_SIZE = (80, 80)


def feature_extractor(height, width):
    image = keras.Input((height, width, 3))
    x, features = image, []
    for filters in (8, 16, 32):
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        features.append(x)
        x = layers.AveragePooling2D(2)(x)
    return keras.Model(image, features)


def gram_matrix(features):
    flat = ops.reshape(features, (-1, features.shape[-1]))
    return ops.matmul(ops.transpose(flat), flat) / flat.shape[0]


extractor = feature_extractor(*CONTENT_SIZE)
content = np.random.rand(1, *CONTENT_SIZE, 3)
style = np.random.rand(1, *STYLE_SIZE, 3)

have = [gram_matrix(features) for features in extractor(content)]
want = [gram_matrix(features) for features in extractor(style)]
print([float(ops.mean((a - b) ** 2)) for a, b in zip(have, want, strict=True)])
