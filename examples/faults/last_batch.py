"""Fault 5: noise is drawn for the configured batch, but the last batch leaves a replica no rows."""

import keras
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

BATCH_PER_REPLICA = 4
GLOBAL_BATCH = BATCH_PER_REPLICA * strategy.num_replicas_in_sync

with strategy.scope():
    generator = keras.Sequential([keras.Input((5,)), keras.layers.Dense(12)])
    critic = keras.Sequential([keras.Input((12,)), keras.layers.Dense(1)])
    optimizer = keras.optimizers.SGD(0.01)
    optimizer.build(critic.trainable_variables)


def critic_step(real):
    fake = generator(tf.random.normal([BATCH_PER_REPLICA, 5]))
    with tf.GradientTape() as tape:
        gaps = critic(fake) - critic(real)
        loss = tf.reduce_sum(gaps) / GLOBAL_BATCH
    optimizer.apply(tape.gradient(loss, critic.trainable_variables))
    return loss


@tf.function
def train_step(batch):
    return strategy.reduce("SUM", strategy.run(critic_step, args=(batch,)), axis=None)


dataset = tf.data.Dataset.from_tensor_slices(tf.random.normal([17, 12])).batch(GLOBAL_BATCH)
for batch in strategy.experimental_distribute_dataset(dataset):
    print(float(train_step(batch)))
