"""The named tuples that some ops return."""

from collections import namedtuple

from dryfit.intrinsics import export

TopK = export("tf.internal.TopK")(namedtuple("TopKV2", ["values", "indices"]))
Unique = export("tf.internal.Unique")(namedtuple("Unique", ["y", "idx"]))
DecodedWav = export("tf.internal.DecodedWav")(namedtuple("DecodeWav", ["audio", "sample_rate"]))
