"""Fault 2: a function for one pixel's channels is mapped one level too deep, and gets scalars."""

import tensorflow as tf

mixing = tf.Variable(tf.random.normal([3, 3]))


def recolour(pixel):
    return tf.nn.sigmoid(tf.linalg.matvec(mixing, pixel))


def map_inside(function, tensor, depth):
    if depth == 0:
        return function(tensor)
    return tf.map_fn(lambda part: map_inside(function, part, depth - 1), tensor)


@tf.function
def train_step(photos, targets):
    with tf.GradientTape() as tape:
        recoloured = map_inside(recolour, photos, depth=len(photos.shape))
        loss = tf.reduce_mean(tf.square(recoloured - targets))
    mixing.assign_sub(0.1 * tape.gradient(loss, mixing))
    return loss


photos = tf.random.uniform([2, 8, 8, 3])
print(train_step(photos, 1.0 - photos))
