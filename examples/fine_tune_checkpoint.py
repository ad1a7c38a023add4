"""Restore a TensorFlow 1 checkpoint into a new Keras 3 model, check it, and fine-tune it.

tf1_denoiser/ holds a denoiser that TensorFlow 1.15's contrib layers trained on flat rectangles.
The restored model must reproduce that version's outputs. It then learns from photographs.
"""

import argparse
from pathlib import Path

import keras
import numpy as np
from keras import layers
from pictures import load_images, random_crops, save_grid
from tqdm import trange

from dryfit.kit import UpsampleTo, restore

CHECKPOINT = Path(__file__).parent / "tf1_denoiser"
TOLERANCE = 1e-5


def build_denoiser():
    """contrib's defaults are not Keras's: ReLU, "same" padding, and a batch norm with no scale."""
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(24, 5, strides=2, padding="same", use_bias=False, name="down")(image)
    x = layers.ReLU()(layers.BatchNormalization(scale=False, momentum=0.9)(x))
    x = layers.Conv2D(24, 3, padding="same", activation="relu", name="middle")(x)
    # The original could only double its input. This one lands on odd sizes too.
    x = UpsampleTo(12, 4, strides=2, activation="relu", name="up")([x, image])
    return keras.Model(image, layers.Conv2D(3, 3, padding="same", name="colours")(x))


def check_against_tensorflow_1(model):
    reference = np.load(CHECKPOINT / "reference.npz")
    error = np.abs(model.predict_on_batch(reference["inputs"]) - reference["outputs"]).max()
    print(f"largest difference from TensorFlow 1.15: {error:.1e}")
    if not error <= TOLERANCE:
        raise SystemExit(f"the restored model is off by more than {TOLERANCE}")


def with_noise(images, strength, rng):
    return (images + rng.normal(0, strength, images.shape)).astype("float32")


def decibels(images, clean):
    """The peak signal-to-noise ratio."""
    return -10 * np.log10(np.mean((images.clip(0, 1) - clean) ** 2))


def fine_tune(model, images, options, rng):
    rate = keras.optimizers.schedules.CosineDecay(4e-3, options.steps)
    model.compile(keras.optimizers.Adam(rate), "mse")
    progress = trange(options.steps, desc="fine-tuning")
    for _ in progress:
        clean = random_crops(images, options.batch_size, 33, 33, rng)
        loss = model.train_on_batch(with_noise(clean, options.noise, rng), clean)
        progress.set_postfix(loss=f"{float(loss):.5f}", refresh=False)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", metavar="FOLDER", help="your own photographs")
    parser.add_argument("--output", default="fine_tune_checkpoint.png", help="the picture to write")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--noise", type=float, default=0.1, help="its standard deviation")
    parser.add_argument("--save", metavar="FILE.keras", help="keep the fine-tuned model")
    options = parser.parse_args()
    if min(options.steps, options.batch_size) < 1:
        parser.error("--steps and --batch-size must be at least 1")
    return options


def main():
    options = parse_options()
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)

    model = build_denoiser()
    print(restore(model, CHECKPOINT, rename={"deconv1": "up"}))
    check_against_tensorflow_1(model)

    # The model trains on the right half of each photograph and is judged on the left.
    images = load_images(options.images, longest=320)
    left = [image[:, : image.shape[1] // 2] for image in images]
    right = [image[:, image.shape[1] // 2 :] for image in images]
    clean = random_crops(left, 32, 95, 95, rng)
    noisy = with_noise(clean, options.noise, rng)

    results = {"noisy": noisy, "restored": model.predict_on_batch(noisy)}
    fine_tune(model, right, options, rng)
    results["fine-tuned"] = model.predict_on_batch(noisy)

    rows = {f"{name}, {decibels(x, clean):.1f} dB": x[:6] for name, x in results.items()}
    print("held-out PSNR:", "; ".join(rows))
    title = "A TensorFlow 1 denoiser, restored and fine-tuned"
    save_grid(options.output, {**rows, "clean": clean[:6]}, title)
    if options.save:
        model.save(options.save)


if __name__ == "__main__":
    main()
