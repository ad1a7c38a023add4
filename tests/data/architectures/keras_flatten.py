"""A subclassed model whose Dense is built by its first call."""

import keras
from keras import layers


class Classifier(keras.Model):
    def __init__(self):
        super().__init__()
        self.convolve, self.pool = layers.Conv2D(2, 3), layers.MaxPooling2D(3)
        self.flatten, self.head = layers.Flatten(), layers.Dense(4)

    def call(self, x):
        return self.head(self.flatten(self.pool(self.convolve(x))))


model = Classifier()
example = keras.ops.zeros((2, 41, 41, 1))
model(example)
