"""Fault 4: weights trained for ten classes are loaded into a model for four."""

import keras
import numpy as np
from keras import layers

WEIGHTS = "pretrained.weights.h5"
NEW_CLASSES = ["cat", "dog", "fox", "owl"]


def classifier(classes):
    model = keras.Sequential(
        [
            keras.Input((32, 32, 3)),
            layers.Conv2D(8, 3, activation="relu"),
            layers.GlobalAveragePooling2D(),
            layers.Dense(classes, activation="softmax", name="head"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    return model


pretrained = classifier(10)
pretrained.fit(np.random.rand(40, 32, 32, 3), np.random.randint(10, size=40))
pretrained.save_weights(WEIGHTS)

tuned = classifier(len(NEW_CLASSES))
tuned.load_weights(WEIGHTS)
tuned.fit(np.random.rand(12, 32, 32, 3), np.random.randint(len(NEW_CLASSES), size=12))
