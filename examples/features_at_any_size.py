"""Run one feature extractor, made for 224x224, on images of several sizes.

Each result is compared with that of the same network declared with None for height and width.
"""

import argparse

import keras
import numpy as np
from pictures import load_images, save_grid
from tqdm import tqdm

from dryfit.kit import any_size

TOLERANCE = 1e-5


def parse_size(text):
    height, width = text.split("x")
    return int(height), int(width)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", metavar="FOLDER", help="your own images; the first is used")
    parser.add_argument("--output", default="features_at_any_size.png")
    parser.add_argument("--weights", default="random", help="random, imagenet or a file")
    parser.add_argument(
        "--layers", nargs="+", default=["block1_conv2", "block2_conv2", "block3_conv4"]
    )
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=parse_size,
        metavar="HxW",
        default=[(37, 53), (161, 97), (224, 224), (150, 333), (401, 401)],
    )
    return parser.parse_args()


def photograph(image, height, width):
    return keras.ops.convert_to_numpy(
        keras.ops.image.resize(image, (height, width), antialias=True, crop_to_aspect_ratio=True)
    )


def as_colours(features):
    """A feature map's three principal components, as red, green and blue."""
    rows = features.reshape(-1, features.shape[-1])
    rows = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -3:]
    colours = rows @ (axes * np.sign(axes.sum(axis=0)))
    colours = 0.5 + colours / (4 * colours.std(axis=0) + 1e-12)
    return colours.reshape(*features.shape[:2], 3)


def main():
    options = parse_arguments()
    keras.utils.set_random_seed(0)
    weights = None if options.weights == "random" else options.weights
    pinned = keras.applications.VGG19(include_top=False, weights=weights, input_shape=(224, 224, 3))
    extractor = any_size(pinned, outputs=options.layers)

    declared = keras.applications.VGG19(include_top=False, weights=None)
    declared.set_weights(pinned.get_weights())
    reference = keras.Model(declared.input, [declared.get_layer(n).output for n in options.layers])

    image = load_images(options.images)[0]
    rows = {name: [] for name in ["image", *options.layers]}
    worst = 0.0
    for height, width in tqdm(options.sizes, desc="sizes"):
        photo = photograph(image, height, width)
        batch = keras.applications.vgg19.preprocess_input(255 * photo[None])
        found = keras.tree.flatten(extractor.predict(batch, verbose=0))
        expected = keras.tree.flatten(reference.predict(batch, verbose=0))
        rows["image"].append(photo)
        for name, features, wanted in zip(options.layers, found, expected, strict=True):
            worst = max(worst, np.abs(features - wanted).max() / np.abs(wanted).max())
            rows[name].append(as_colours(features[0]))
        tqdm.write(f"{height}x{width}: " + ", ".join(str(each.shape[1:]) for each in found))

    headings = [f"{height}x{width}" for height, width in options.sizes]
    save_grid(options.output, rows, f"VGG19 features ({options.weights} weights)", headings)
    print(f"largest relative difference from a model declared with None: {worst:.1e}")
    if not worst <= TOLERANCE:
        raise SystemExit(f"that is over {TOLERANCE}")


if __name__ == "__main__":
    main()
