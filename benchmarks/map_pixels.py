"""Times `map_pixels`, forward plus backward, against hand-vectorised code and nested `tf.map_fn`.

Contenders take turns and each keeps its best time, so a busy machine slows them alike.
The exit status is 1 if a target is missed.
"""

import argparse
import functools
import os
import time

import numpy as np

AT_LEAST_FASTER = 30
AT_MOST_SLOWER = 1.5


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--backend",
        choices=("tensorflow", "jax", "torch"),
        default=os.environ.get("KERAS_BACKEND", "tensorflow"),
    )
    parser.add_argument("--shape", type=int, nargs="+", default=[2, 32, 33, 8])
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--nested-rounds", type=int, default=2, help="0 leaves out tf.map_fn")
    return parser.parse_args()


def tensorflow_steps(forward, x, weights):
    import tensorflow as tf

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.square(forward(x)))
        return loss, *tape.gradient(loss, [x, weights.value])

    free = tf.TensorSpec([None] * (len(x.shape) - 1) + [x.shape[-1]])
    return {
        "tf.function": tf.function(step),
        "tf.function, free size": tf.function(step, input_signature=[free]),
        "eager": step,
    }


def jax_steps(forward, x, weights):
    import jax
    import keras

    def loss(x, value):
        with keras.StatelessScope([(weights, value)]):
            return (forward(x) ** 2).sum()

    def step(x, value):
        total, gradients = jax.value_and_grad(loss, (0, 1))(x, value)
        return total, *gradients

    modes = {"jit": jax.jit(step), "eager": step}
    return {mode: functools.partial(run, value=weights.value) for mode, run in modes.items()}


def torch_steps(forward, x, weights):
    import torch

    def step(x):
        x = x.detach().requires_grad_()
        loss = forward(x).square().sum()
        return loss.detach(), *torch.autograd.grad(loss, [x, weights.value])

    return {"eager": step}


def nested_map_fn(fn, x):
    import tensorflow as tf

    return fn(x) if len(x.shape) == 1 else tf.map_fn(lambda part: nested_map_fn(fn, part), x)


def best_times(steps, x, rounds):
    """Milliseconds for each step, having checked that they all compute the same."""
    from keras.ops import convert_to_numpy

    def run(name):
        return [convert_to_numpy(value) for value in steps[name](x)]

    expected = run("by hand")
    for name in steps:
        for found, wanted in zip(run(name), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-3 * np.abs(wanted).max())
    best = dict.fromkeys(steps, float("inf"))
    for turn in range(max(rounds.values())):
        for name in steps:
            if turn < rounds[name]:
                start = time.perf_counter()
                run(name)
                best[name] = min(best[name], 1000 * (time.perf_counter() - start))
    return best


def main():
    arguments = parse_arguments()
    os.environ["KERAS_BACKEND"] = arguments.backend
    import keras
    from keras import ops

    from dryfit.kit import map_pixels

    rng = np.random.default_rng(0)
    channels = arguments.shape[-1]
    x = ops.convert_to_tensor(rng.normal(size=arguments.shape), "float32")
    weights = keras.Variable(rng.normal(size=(channels, channels)), dtype="float32")

    def on_pixel(v):
        mixed = ops.tanh(ops.matmul(v, weights))
        return mixed / ops.sqrt(1 + ops.sum(v * v))

    def by_hand(x):
        mixed = ops.tanh(ops.matmul(x, weights))
        return mixed / ops.sqrt(1 + ops.sum(x * x, axis=-1, keepdims=True))

    forwards = {"by hand": by_hand, "map_pixels": lambda x: map_pixels(on_pixel, x)}
    rounds = dict.fromkeys(forwards, arguments.rounds)
    if arguments.backend == "tensorflow" and arguments.nested_rounds:
        forwards["nested"] = lambda x: nested_map_fn(on_pixel, x)
        rounds["nested"] = arguments.nested_rounds
    make = {"tensorflow": tensorflow_steps, "jax": jax_steps, "torch": torch_steps}
    steps = {name: make[arguments.backend](run, x, weights) for name, run in forwards.items()}

    print(f"{arguments.backend}, forward plus backward on {arguments.shape}")
    missed = False
    for mode in steps["by hand"]:
        best = best_times({name: modes[mode] for name, modes in steps.items()}, x, rounds)
        ours = best["map_pixels"]
        slower = ours / best["by hand"]
        line = f"{mode}: {ours:.2f} ms, {slower:.2f}x the time of hand-vectorised code"
        met = slower <= AT_MOST_SLOWER
        if "nested" in best:
            line += f", {best['nested'] / ours:.0f}x faster than nested tf.map_fn"
            met &= best["nested"] / ours >= AT_LEAST_FASTER
        print(line if met else f"{line} (target missed)", flush=True)
        missed |= not met
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
