"""Fault 1: the decoder asks for twice the height, but its helper's stride stays 1 (TensorFlow 1)."""

import numpy as np
import tensorflow as tf

BATCH = 4


def deconvolve(x, output_shape, name, stride=1):
    with tf.variable_scope(name):
        channels = x.get_shape().as_list()[-1]
        kernel = tf.get_variable("kernel", [3, 3, output_shape[-1], channels])
        return tf.nn.conv2d_transpose(x, kernel, output_shape, [1, stride, stride, 1], "SAME")


def decode(features):
    for level, channels in enumerate([32, 16]):
        batch, height, width, _ = features.get_shape().as_list()
        larger = [batch, height * 2, width * 2, channels]
        features = tf.nn.relu(deconvolve(features, larger, "up" + str(level)))
    return tf.layers.conv2d(features, 3, 3, padding="same")


features = tf.placeholder(tf.float32, [BATCH, 7, 7, 64])
photos = tf.placeholder(tf.float32, [BATCH, 28, 28, 3])
loss = tf.losses.mean_squared_error(photos, decode(tf.layers.conv2d(features, 64, 1)))
train = tf.train.AdamOptimizer(1e-3).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    feed = {features: np.random.rand(BATCH, 7, 7, 64), photos: np.random.rand(BATCH, 28, 28, 3)}
    print(session.run([loss, train], feed)[0])
