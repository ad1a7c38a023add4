"""Remake the checkpoints in this folder with the real frameworks.

Run `make old-frameworks`, then `python -m tests.data.make_checkpoints [FOLDER ...]`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.oracle.environments import ENVIRONMENTS, ROOT

GRAPH = """
image = tf.placeholder(tf.float32, [None, 6, 6, 1], name="image")
with tf.variable_scope("encoder"):
    net = tf.layers.conv2d(image, 2, 3, name="conv")
logits = tf.layers.dense(tf.layers.flatten(net), 3, name="logits")
step = tf.train.get_or_create_global_step()
plain = tf.train.Saver(save_relative_paths=True)
tf.train.AdamOptimizer().minimize(tf.reduce_sum(logits), step)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    plain.save(session, "weights/model.ckpt", global_step=40)
    whole = tf.train.Saver(save_relative_paths=True)
    whole.save(session, "adam/model.ckpt", write_meta_graph=False)

tf.reset_default_graph()
table = np.arange(600, dtype="float32").reshape(200, 3)
def rows(shape, dtype, partition_info):
    return table[partition_info.var_offset[0] :][: shape[0]]
tf.get_variable("table", [200, 3], initializer=rows, partitioner=tf.fixed_size_partitioner(2))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    os.mkdir("sliced")
    tf.train.Saver().save(session, "sliced/model", write_meta_graph=False, write_state=False)
"""
OBJECTS = """
net = tf.Module()
net.scale = tf.Variable([1.0, 2.0, 3.0])
net.blocks = [tf.Variable(tf.zeros([3, 4])), tf.Variable(tf.zeros([4, 2]))]
checkpoint = tf.train.Checkpoint(net=net, step=tf.Variable(0))
tf.train.CheckpointManager(checkpoint, "run", max_to_keep=1).save()
"""
KERAS_1 = """
layers = keras.layers
model = keras.models.Sequential([
    layers.Convolution2D(2, 3, 3, input_shape=(6, 6, 1), name="conv"),
    layers.Flatten(name="flat"),
    layers.Dense(3, name="scores"),
])
model.save_weights("weights.h5")
model.save("model.h5")
"""
MODEL = """
layers = keras.layers
image = keras.Input((6, 6, 1), name="image")
net = layers.BatchNormalization(name="norm")(layers.Conv2D(2, 3, name="conv")(image))
model = keras.Model(image, layers.Dense(3, name="scores")(layers.Flatten(name="flat")(net)))
"""
BRANCHES = """
words, extras = keras.Input((5,)), keras.Input((4,))
shared = keras.Sequential([layers.Dense(2, input_shape=(4,))])
text = layers.Bidirectional(layers.LSTM(2))(layers.Embedding(9, 2)(words))
joined = layers.Concatenate()([shared(text), shared(extras)])
model = keras.Model([words, extras], layers.Dense(3, activation="softmax")(joined))
model.compile("sgd", "categorical_crossentropy")
model.save("branches.h5")
"""
# The folder, the environment that writes it, and the program.
RECIPES = [
    ("graph_checkpoints", "tf1.15", GRAPH),
    ("object_checkpoints", "current", OBJECTS),
    ("keras1_files", "keras1.2", KERAS_1),
    (
        "keras2_files",
        "keras2.3",
        MODEL + "model.save_weights('weights.h5'); model.save('model.h5')" + BRANCHES,
    ),
    (
        "keras3_files",
        "current",
        MODEL + "model.save_weights('model.weights.h5'); model.save('model.keras')",
    ),
]


def make(name, environment, program):
    folder = Path(__file__).with_name(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    old = ROOT / ".frameworks" / environment.folder / "bin" / "python"
    code = "import os\nimport numpy as np\n" + environment.imports + program
    variables = {**os.environ, "KERAS_BACKEND": "tensorflow", **dict(environment.variables)}
    command = [old if environment.folder else sys.executable, "-c", code]
    subprocess.run(command, cwd=folder, env=variables, check=True)


if __name__ == "__main__":
    for name, environment, program in RECIPES:
        if name in sys.argv[1:] or not sys.argv[1:]:
            make(name, ENVIRONMENTS[environment], program)
