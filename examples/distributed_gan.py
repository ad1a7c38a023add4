"""Trains a GAN on several replicas without dropping the short last batch.

The 1,797 digits leave a last batch of 5, split 3 and 2. Kill the program at any time, and the
same command resumes after the last finished epoch.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from local_workers import launch
from pictures import read_folder, save_grid
from PIL import ImageOps
from sklearn.datasets import load_digits
from tqdm import trange

from dryfit.kit import global_mean

CODE = 32


def make_strategy(name):
    if name == "multi-worker":
        return tf.distribute.MultiWorkerMirroredStrategy()
    if tf.config.list_physical_devices("GPU"):
        return tf.distribute.MirroredStrategy()
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def load_rows(folder, size):
    if folder is None:
        return load_digits().images[..., None].astype("float32") / 16
    squares = [ImageOps.fit(image, (size, size)) for image in read_folder(folder)]
    return np.stack(squares).astype("float32") / 255


def make_networks(shape):
    # Without `synchronized`, each replica has its own statistics, and global_mean refuses.
    generator = keras.Sequential([keras.Input((CODE,)), layers.Dense(128, use_bias=False)])
    generator.add(layers.BatchNormalization(momentum=0.9, synchronized=True))
    generator.add(layers.LeakyReLU(0.2))
    generator.add(layers.Dense(256, "leaky_relu"))
    generator.add(layers.Dense(int(np.prod(shape)), "sigmoid"))
    generator.add(layers.Reshape(shape))
    hidden = [layers.Dense(256, "leaky_relu"), layers.Dense(128, "leaky_relu")]
    critic = keras.Sequential([keras.Input(shape), layers.Flatten(), *hidden, layers.Dense(1)])
    return generator, critic


def shuffled(images, batch_size, seed):
    """Each row travels with its noise, so the result is the same however the batch is split."""
    rng = np.random.default_rng(seed)
    codes = rng.normal(size=(len(images), CODE)).astype("float32")
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    rows = tf.data.Dataset.from_tensor_slices((rng.permutation(images), codes))
    return rows.batch(batch_size).with_options(options)


def save(path, epoch, variables):
    """A kill at any moment leaves either the old checkpoint or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.partial", "wb") as file:
        np.savez(file, *[variable.numpy() for variable in variables], epoch=epoch)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)


def resume(path, variables):
    if not path.exists():
        return 0
    with np.load(path) as stored:
        values = [stored[name] for name in stored.files if name != "epoch"]
        if [value.shape for value in values] != [tuple(variable.shape) for variable in variables]:
            sys.exit(f"{path} is for other networks or image sizes: choose another --checkpoint")
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        print(f"resuming after epoch {stored['epoch']}", flush=True)
        return int(stored["epoch"])


def distance(real, fake):
    """The sliced Wasserstein distance between two sets of images: 0 when they are alike."""
    directions = np.random.default_rng(0).normal(size=(real[0].size, 256)) / real[0].size ** 0.5
    levels = np.linspace(0.01, 0.99, 99)
    a, b = (np.quantile(x.reshape(len(x), -1) @ directions, levels, axis=0) for x in (real, fake))
    return np.abs(a - b).mean()


def main(args):
    strategy = make_strategy(args.strategy)
    chief = strategy.extended.should_checkpoint
    images = load_rows(args.images, args.size)
    keras.utils.set_random_seed(0)
    with strategy.scope():
        generator, critic = networks = make_networks(images.shape[1:])
        optimizers = [keras.optimizers.Adam(1e-3, beta_1=0.5) for _ in networks]
        for network, optimizer in zip(networks, optimizers, strict=True):
            optimizer.build(network.trainable_variables)
    variables = [variable for part in (*networks, *optimizers) for variable in part.variables]
    fixed_codes = np.random.default_rng(0).normal(size=(2000, CODE)).astype("float32")
    before = generator(fixed_codes).numpy()

    def step(real, codes):
        with tf.GradientTape(persistent=True) as tape:
            on_fake, on_real = critic(generator(codes, training=True)), critic(real)
            generator_loss = global_mean(tf.nn.softplus(-on_fake))
            critic_loss = global_mean(tf.nn.softplus(on_fake) + tf.nn.softplus(-on_real))
        losses = generator_loss, critic_loss
        for network, optimizer, loss in zip(networks, optimizers, losses, strict=True):
            weights = network.trainable_variables
            optimizer.apply(tape.gradient(loss, weights), weights)
        return tf.cast(tf.shape(real)[0], "float32")

    def batches(epoch):
        return strategy.experimental_distribute_dataset(shuffled(images, args.batch_size, epoch))

    @tf.function(input_signature=[batches(0).element_spec])  # One trace for all batch sizes.
    def train(batch):
        return strategy.reduce("SUM", strategy.run(step, batch), axis=None)

    done = resume(args.checkpoint, variables)
    everyone = strategy.gather(strategy.run(lambda: tf.constant([float(done)])), axis=0)
    if len(set(everyone.numpy())) > 1:
        sys.exit(f"workers disagree on the epoch: put {args.checkpoint} on storage that all share")
    bar = trange(done + 1, args.epochs + 1, initial=done, total=args.epochs, disable=not chief)
    for epoch in bar:
        seen = sum(int(train(batch)) for batch in batches(epoch))
        if chief:
            save(args.checkpoint, epoch, variables)
            bar.write(f"epoch {epoch}: {seen} of {len(images)} rows")
            sys.stdout.flush()

    if chief:
        after = generator(fixed_codes).numpy()
        figure = f"{distance(images, before):.3f} untrained, {distance(images, after):.3f} trained"
        print(f"distance to the real images: {figure}")
        rows = {"real": images[:10], "untrained": before[:10], "trained": after[:10]}
        save_grid(args.output, rows, f"Sliced Wasserstein distance: {figure}")


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", choices=["mirrored", "multi-worker"], default="mirrored")
    parser.add_argument(
        "--workers", type=positive, default=2, help="started if no TF_CONFIG is set"
    )
    parser.add_argument("--images", metavar="FOLDER", help="your own images, instead of the digits")
    parser.add_argument("--size", type=positive, default=16, help="side that --images are cut to")
    parser.add_argument("--epochs", type=positive, default=40)
    parser.add_argument("--batch-size", type=positive, default=64, help="over all replicas")
    parser.add_argument("--checkpoint", type=Path, default="distributed_gan.npz")
    parser.add_argument("--output", default="distributed_gan.png")
    args = parser.parse_args()
    if args.strategy == "multi-worker" and "TF_CONFIG" not in os.environ:
        sys.exit(launch(args.workers))
    main(args)
