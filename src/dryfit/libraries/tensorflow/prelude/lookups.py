"""Lookup tables, which give one value for each key."""

from dryfit.intrinsics import export, is_tensor, unknown
from tf.internal import looked_up


@export("tf.lookup.{KeyValueTensorInitializer,TextFileInitializer}")
class TableInitializer:
    def __init__(self, *settings, **named_settings):
        pass


@export(
    "tf.lookup.{StaticHashTable,StaticVocabularyTable}",
    "tf1.contrib.lookup.{HashTable,index_table_from_file,index_table_from_tensor}",
)
class Table:
    def __init__(self, *settings, **named_settings):
        pass

    def lookup(self, keys=None, name=None, ids=None):
        keys = ids if keys is None else keys
        return looked_up(keys) if is_tensor(keys) else unknown()

    def __getitem__(self, keys):
        return self.lookup(keys)
