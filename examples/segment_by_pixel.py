"""Train a segmenter through a function that is written for one pixel.

Convolutions describe each pixel of a noisy image by a vector. `classify` compares one such vector
with a learned prototype of each class, and PixelMap runs it on every pixel and trains the
prototypes. The classes are the main colours of the clean images, so any photographs will do.
"""

import argparse

import keras
import numpy as np
from keras import ops
from pictures import load_images, random_crops, save_grid
from sklearn.cluster import KMeans
from tqdm import trange

from dryfit.kit import PixelMap

FEATURES = 8


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--noise", type=float, default=0.25, help="its standard deviation")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--crop", type=int, default=33, help="the side of the training crops")
    parser.add_argument("--images", metavar="FOLDER", help="your own images")
    parser.add_argument("--output", default="segment_by_pixel.png")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.classes < 2:
        parser.error("--classes must be 2 or more")
    return arguments


def build_model(classes):
    prototypes = keras.Variable(keras.random.normal((classes, FEATURES), stddev=0.5))

    def classify(pixel):
        """From [FEATURES] to the probability of each class. No batch, height or width here."""
        distances = ops.sum(ops.square(prototypes - pixel), axis=1)
        closeness = ops.exp(ops.min(distances) - distances)
        return closeness / ops.sum(closeness)

    return keras.Sequential(
        [
            keras.Input((None, None, 3)),
            keras.layers.Rescaling(2.0, offset=-1.0),
            keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
            keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
            keras.layers.Conv2D(FEATURES, 3, padding="same"),
            PixelMap(classify),
        ]
    )


def nearest_colour(images, palette):
    return np.square(images[..., None, :] - palette).sum(-1).argmin(-1)


def accuracy(found, truth):
    return np.concatenate([(a == b).ravel() for a, b in zip(found, truth, strict=True)]).mean()


def main():
    arguments = parse_arguments()
    keras.utils.set_random_seed(arguments.seed)
    rng = np.random.default_rng(arguments.seed)
    images = load_images(arguments.images, longest=256)
    training = [image[:, : image.shape[1] // 2] for image in images]
    held_out = [image[:, image.shape[1] // 2 :] for image in images]
    colours = random_crops(training, 5000, 1, 1, rng).reshape(-1, 3)
    palette = KMeans(arguments.classes, random_state=arguments.seed).fit(colours).cluster_centers_

    def noisy(clean):
        return (clean + rng.normal(0, arguments.noise, clean.shape)).astype("float32")

    model = build_model(arguments.classes)
    rate = keras.optimizers.schedules.CosineDecay(5e-3, max(arguments.steps, 1))
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    inputs = [noisy(image) for image in held_out]
    truth = [nearest_colour(image, palette) for image in held_out]

    def segment():
        return [model.predict_on_batch(image[None])[0].argmax(-1) for image in inputs]

    before = segment()
    progress = trange(arguments.steps, desc="training")
    for _ in progress:
        clean = random_crops(training, arguments.batch_size, arguments.crop, arguments.crop, rng)
        model.reset_metrics()
        loss = model.train_on_batch(noisy(clean), nearest_colour(clean, palette))
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
    after = segment()

    naive = [nearest_colour(image, palette) for image in inputs]
    print(
        f"Pixels right on the held-out halves: {accuracy(before, truth):.1%} untrained, "
        f"{accuracy(after, truth):.1%} trained, {accuracy(naive, truth):.1%} by nearest colour"
    )
    maps = {"nearest colour": naive, "segmenter": after, "truth": truth}
    rows = {name: [palette[labels] for labels in found[:5]] for name, found in maps.items()}
    save_grid(arguments.output, {"input": inputs[:5], **rows}, title="Held-out halves, segmented")


if __name__ == "__main__":
    main()
