"""Write the files in this folder, each with the outputs of the framework that wrote it.

Run `make.py tf1` under TensorFlow 1.15, and `make.py tf2` and `make.py torch` under today's.
`make.py kit` adds this release's model. Those of earlier releases stay as they are, for ever.
"""

import os
import sys

import numpy as np

rng = np.random.RandomState(0)
IMAGES = rng.randn(2, 6, 4, 3).astype("float32")


def values_like(weights):
    return [rng.uniform(0.1, 0.6, tuple(weight.shape)).astype("float32") for weight in weights]


def tf1():
    import tensorflow as tf

    slim = tf.contrib.slim
    norm = {"normalizer_fn": slim.batch_norm, "normalizer_params": {"is_training": False}}
    x = slim.conv2d(tf.constant(IMAGES), 3, 3, **norm)
    x = slim.conv2d(x, 3, 3, **norm)
    x = slim.separable_conv2d(x, None, 3, depth_multiplier=2)
    x = slim.conv2d_transpose(x, 6, 3, 2, activation_fn=None)
    x = slim.fully_connected(tf.reduce_mean(x, [1, 2]), 6, activation_fn=None)
    weights = tf.global_variables()
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(x), tf.train.get_or_create_global_step())
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for weight, value in zip(weights, values_like(weights)):  # noqa: B905
            weight.load(value / 2)
        for name, version in (("slim", 2), ("slim_single.ckpt", 1)):
            save(tf.train.Saver(write_version=version), session, name)
        np.savez("tf1.npz", inputs=IMAGES, outputs=session.run(x))

    tf.reset_default_graph()
    table = np.arange(35, dtype="float32").reshape(7, 5)
    with tf.device("/cpu:0"):
        for name, axis in (("rows/embeddings", 0), ("columns/embeddings", 1)):
            parts = tf.fixed_size_partitioner(3, axis)
            tf.get_variable(name, initializer=tf.constant(table), partitioner=parts)
    sliced = tf.global_variables()
    with tf.device("/cpu:1"):
        tf.get_variable("half/embeddings", initializer=tf.cast(table, tf.bfloat16))
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        session.run(tf.global_variables_initializer())
        save(tf.train.Saver(sharded=True), session, "parts")
        save(tf.train.Saver(sliced, write_version=1), session, "parts_single.ckpt")


def save(saver, session, name):
    saver.save(session, "./" + name, write_meta_graph=False, write_state=False)


def tf2():
    import keras
    import tensorflow as tf
    import tf_keras

    outputs = {}
    for name, library in (("tf_keras", tf_keras), ("keras3", keras)):
        layers = library.layers
        inner = [layers.Conv2D(3, 3, name="conv"), layers.BatchNormalization()]
        model = library.Sequential(
            [
                library.Input((6, 4, 3)),
                library.Sequential(inner, name="base"),
                layers.Reshape((8, 3)),
                layers.Bidirectional(layers.GRU(2)),
                layers.Dense(4),
                layers.Dense(4),
            ]
        )
        model.compile("adam", "mse")
        model.train_on_batch(IMAGES, np.ones((2, 4)))
        model.set_weights(values_like(model.weights))
        tf.train.Checkpoint(net=model, optimizer=model.optimizer, step=tf.Variable(1)).write(name)
        if library is tf_keras:
            model.save("tf_keras.h5", include_optimizer=False)
            model.save_weights("tf_keras_weights")
            os.remove("checkpoint")
        outputs[name] = model(IMAGES).numpy()
    np.savez("tf2.npz", inputs=IMAGES, **outputs)

    module = tf.Module()
    module.blocks = [tf.Module(), tf.Module()]
    for number, block in enumerate(module.blocks):
        block.w, block.b = tf.Variable(tf.fill((2, 2), number + 1.0)), tf.Variable([0.0, number])
    tf.train.Checkpoint(model=module).write("module")


def torch():
    import torch
    from safetensors.torch import save_file
    from torch import nn

    net = nn.Sequential()
    for name, module in {
        "conv": nn.Conv2d(3, 3, 3, padding=1),
        "norm": nn.BatchNorm2d(3, eps=1e-3),
        "slopes": nn.PReLU(3),
        "depthwise": nn.Conv2d(3, 6, 3, groups=3),
        "grouped": nn.Conv2d(6, 4, 1, groups=2),
        "up": nn.ConvTranspose2d(4, 2, (3, 2), 2),
        "flatten": nn.Flatten(),
        "fc": nn.Linear(72, 5),
        "layer_norm": nn.LayerNorm(5, eps=1e-3),
        "square": nn.Linear(5, 5),
    }.items():
        net.add_module(name, module)
    state = net.eval().state_dict()
    for name, value in zip(state, values_like(state.values())):  # noqa: B905
        state[name].copy_(torch.tensor(value - (0 if "var" in name else 0.3)))
    save_file(state, "torch.safetensors")
    outputs = net(torch.tensor(IMAGES).permute(0, 3, 1, 2)).detach().numpy()
    np.savez("torch.npz", inputs=IMAGES, outputs=outputs)


def kit():
    import keras
    from keras import layers

    import dryfit
    from dryfit.kit import PixelMap, UpsampleTo, any_size, from_checkpoint

    name = "kit-" + dryfit.__version__
    if os.path.exists(name + ".keras"):
        sys.exit(name + ".keras exists, and must stay as it was written")
    np.savez("gone.npz", kernel=np.ones((3, 3, 3, 2), "float32"))
    # A relative path keeps this folder's place out of the file.
    stored = from_checkpoint("gone.npz", "kernel")
    stored.path = "gone.npz"
    image = keras.Input((8, 8, 3))
    small = layers.Conv2D(2, 3, 2, "same", kernel_initializer=stored)(image)
    x = UpsampleTo(3, (3, 4), activation="tanh")([small, image])
    x = UpsampleTo(2, method="resize", use_bias=False)([layers.MaxPooling2D()(x), image])
    x = PixelMap(keras.ops.softmax)(PixelMap(layers.Dense(3))(x))
    model = any_size(keras.Model(image, x))
    model.set_weights([value - 0.35 for value in values_like(model.weights)])
    model.save(name + ".keras")
    os.remove("gone.npz")
    inputs = IMAGES[:, :5]
    np.savez(name + ".npz", inputs=inputs, outputs=model.predict(inputs, verbose=0))


if __name__ == "__main__":
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    {"tf1": tf1, "tf2": tf2, "torch": torch, "kit": kit}[sys.argv[1]]()
