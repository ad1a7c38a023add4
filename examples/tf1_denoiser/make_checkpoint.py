"""Train the small denoiser in this folder. It needs TensorFlow 1.15, and about a minute.

The denoiser sees only flat rectangles, which leaves much to learn about photographs.
reference.npz holds an input and what TensorFlow 1.15 makes of it.
"""

import os

import numpy as np
import tensorflow as tf

layers = tf.contrib.layers
rng = np.random.RandomState(0)


def rectangles(count, height, width):
    images = np.ones((count, height, width, 3)) * rng.rand(count, 1, 1, 3)
    for image in images:
        for _ in range(4):
            top, left = rng.randint(height), rng.randint(width)
            image[top : top + rng.randint(4, 20), left : left + rng.randint(4, 20)] = rng.rand(3)
    return images.astype("float32")


def with_noise(images):
    return (images + rng.normal(0, 0.1, images.shape)).astype("float32")


tf.set_random_seed(0)
noisy = tf.placeholder(tf.float32, [None, None, None, 3])
clean = tf.placeholder(tf.float32, [None, None, None, 3])
training = tf.placeholder_with_default(False, [])
with tf.variable_scope("denoiser"):
    normalization = {"is_training": training, "decay": 0.9, "updates_collections": None}
    x = layers.conv2d(
        noisy,
        24,
        5,
        2,
        normalizer_fn=layers.batch_norm,
        normalizer_params=normalization,
        scope="down",
    )
    x = layers.conv2d(x, 24, 3, scope="middle")
    x = layers.conv2d_transpose(x, 12, 4, 2, scope="deconv1")
    result = layers.conv2d(x, 3, 3, activation_fn=None, scope="colours")
loss = tf.losses.mean_squared_error(clean, result)
step = tf.train.AdamOptimizer(3e-3).minimize(loss, tf.train.get_or_create_global_step())

os.chdir(os.path.dirname(os.path.abspath(__file__)))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(300):
        batch = rectangles(8, 24, 24)
        session.run(step, {noisy: with_noise(batch), clean: batch, training: True})
    saver = tf.train.Saver(save_relative_paths=True)
    saver.save(session, "./model.ckpt", global_step=300, write_meta_graph=False)
    inputs = with_noise(rectangles(2, 14, 18))
    np.savez("reference.npz", inputs=inputs, outputs=session.run(result, {noisy: inputs}))
