"""Unpadded convolutions and poolings before a global pool."""

import keras
from keras import layers

model = keras.Sequential([keras.Input((None, None, 1))])
for _ in range(3):
    model.add(layers.Conv2D(1, 3))
    model.add(layers.MaxPooling2D())
model.add(layers.Conv2D(1, 3))
model.add(layers.GlobalAveragePooling2D())
example = keras.ops.zeros((2, 64, 64, 1))
