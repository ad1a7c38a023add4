"""Three poolings, padded convolutions, and skips that are joined."""

import keras
from keras import layers

x = inputs = keras.Input((None, None, 1))
skips = []
for _ in range(3):
    skips.append(layers.Conv2D(1, 3, padding="same")(x))
    x = layers.MaxPooling2D()(skips[-1])
for skip in reversed(skips):
    x = layers.Concatenate()([layers.UpSampling2D()(x), skip])
model = keras.Model(inputs, x)
example = keras.ops.zeros((2, 32, 32, 1))
