"""Five strides that round up, undone by transposed convolutions."""

import keras
from keras import layers

x = inputs = keras.Input((None, None, 1))
skips = []
for _ in range(5):
    skips.append(x)
    x = layers.Conv2D(1, 4, strides=2, padding="same")(x)
for skip in reversed(skips):
    x = layers.Conv2DTranspose(1, 4, strides=2, padding="same")(x)
    x = layers.Concatenate()([x, skip])
model = keras.Model(inputs, x)
example = keras.ops.zeros((2, 64, 64, 1))
