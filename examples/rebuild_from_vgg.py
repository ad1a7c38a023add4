"""Train a decoder that rebuilds images from VGG19's features.

The decoder trains on small crops and then rebuilds a whole image of another, odd size that it
has never seen: each UpsampleTo takes its size from the VGG layer that it mirrors.
"""

import argparse
from pathlib import Path

import keras
import numpy as np
from pictures import load_images, random_crops, save_grid
from tqdm import trange

from dryfit.kit import UpsampleTo

OFFLINE = "Pass --weights FILE (VGG19 without its top), or --weights random."


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="imagenet", help="imagenet, random, or a file")
    parser.add_argument("--block", type=int, default=3, choices=range(2, 6), help="VGG's depth")
    parser.add_argument(
        "--method",
        default="resize",
        choices=("resize", "transpose"),
        help="transpose cannot undo VGG's pooling of an odd size, so images are trimmed for it",
    )
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--crop", type=int, default=32, help="the side of the training crops")
    parser.add_argument("--images", metavar="FOLDER", help="your own images; the last is held out")
    parser.add_argument("--output", default="rebuild_from_vgg.png")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.crop < 2 ** (arguments.block - 1):
        parser.error(f"--block {arguments.block} needs --crop {2 ** (arguments.block - 1)} or more")
    return arguments


def load_vgg(weights):
    if weights == "random":
        return keras.applications.VGG19(include_top=False, weights=None)
    if weights != "imagenet" and not Path(weights).is_file():
        raise SystemExit(f"{weights} is not a file. {OFFLINE}")
    try:
        return keras.applications.VGG19(include_top=False, weights=weights)
    except Exception as error:  # Keras reports a failed download as a plain Exception.
        verb = "download" if weights == "imagenet" else "read"
        raise SystemExit(f"Could not {verb} the {weights} weights: {error}\n{OFFLINE}") from error


def build_model(vgg, block, method, sample):
    taps = [vgg.get_layer(f"block{number}_conv1").output for number in range(1, block + 1)]
    encoder = keras.Model(vgg.input, taps)
    encoder.trainable = False

    image = keras.Input((None, None, 3))
    *likes, features = encoder(keras.applications.vgg19.preprocess_input(image * 255))
    # The scale of the features depends on the weights, by orders of magnitude.
    seen = keras.Model(image, features).predict(sample, verbose=0)
    mean, variance = seen.mean((0, 1, 2)), seen.var((0, 1, 2))
    # A channel that is silent on the sample must not be divided by zero.
    normalise = keras.layers.Normalization(mean=mean, variance=variance + variance.mean() / 100)
    x = keras.layers.Conv2D(64, 1)(normalise(features))
    # Only the sizes of the shallower layers reach the decoder, and none of their values.
    for like in reversed(likes):
        x = UpsampleTo(like.shape[-1] // 2, 4, method=method, activation="leaky_relu")([x, like])
    return keras.Model(image, keras.layers.Conv2D(3, 3, padding="same", activation="sigmoid")(x))


def trimmed(images, multiple):
    height, width = images.shape[1:3]
    return images[:, : height - height % multiple, : width - width % multiple]


def psnr(rebuilt, image):
    return -10 * np.log10(np.mean((rebuilt - image) ** 2))


def main():
    arguments = parse_arguments()
    keras.utils.set_random_seed(arguments.seed)
    rng = np.random.default_rng(arguments.seed)
    images = load_images(arguments.images, longest=161)
    training = images[:-1] or images
    multiple = 2 ** (arguments.block - 1) if arguments.method == "transpose" else 1

    def crops(count):
        return trimmed(random_crops(training, count, arguments.crop, arguments.crop, rng), multiple)

    model = build_model(load_vgg(arguments.weights), arguments.block, arguments.method, crops(64))
    shown = [trimmed(image[None], multiple) for image in images[:-1][:3] + images[-1:]]
    before = [model.predict_on_batch(image)[0] for image in shown]

    rate = keras.optimizers.schedules.CosineDecay(2e-3, max(arguments.steps, 1))
    model.compile(keras.optimizers.Adam(rate), "mse")
    progress = trange(arguments.steps, desc="training")
    for _ in progress:
        batch = crops(arguments.batch_size)
        model.reset_metrics()
        progress.set_postfix(loss=f"{model.train_on_batch(batch, batch):.4f}", refresh=False)

    after = [model.predict_on_batch(image)[0] for image in shown]
    originals = [image[0] for image in shown]
    last = originals[-1]
    kind = "held-out" if len(images) > 1 else "training"
    print(
        f"PSNR on the {kind} image: {psnr(before[-1], last):.1f} dB untrained, "
        f"{psnr(after[-1], last):.1f} dB trained, "
        f"{psnr(last.mean((0, 1)), last):.1f} dB for its mean colour"
    )
    sizes = [f"{image.shape[0]}x{image.shape[1]}" for image in originals]
    save_grid(
        arguments.output,
        {"image": originals, "untrained": before, "rebuilt": after},
        title=f"Rebuilt from block{arguments.block}_conv1 of VGG19 ({arguments.weights} weights)",
        columns=[*sizes[:-1], f"{sizes[-1]}, {kind}"],
    )


if __name__ == "__main__":
    main()
