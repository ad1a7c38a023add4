"""Saving a model and loading it again."""

from dryfit.intrinsics import export, has, is_unknown, quietly, unknown
from keras._saving import (
    from_json,
    holds_checkpoint,
    load_model,
    load_weights,
    restore_checkpoint,
    save,
    to_json,
)

from dryfit.libraries.tensorflow.prelude.checkpoints import LoadStatus


class Saving:
    # Set once code that is not followed has had the model, and may have built it or added to it.
    _escaped = False

    def save(self, filepath, overwrite=True, include_optimizer=True, save_format=None, **options):
        save(self, filepath, True if overwrite is True else unknown(), save_format)

    def save_weights(self, filepath, overwrite=True, save_format=None, **options):
        save(self, filepath, False if overwrite is True else unknown(), save_format)

    def load_weights(self, filepath, *flags, **options):
        if flags:
            first = (
                ("skip_mismatch",) if has("keras-skips-in-order") else ("by_name", "skip_mismatch")
            )
            options.update(dict(zip((*first, "reshape"), flags)))
        if holds_checkpoint(filepath):
            restore_checkpoint(self, filepath)
            return LoadStatus(self, filepath)
        if options.get("reshape", False) is False and options.get("objects_to_skip") is None:
            load_weights(self, filepath, options.get("by_name"), options.get("skip_mismatch"))
        return unknown()

    def to_json(self, **options):
        return to_json(self)


def save_from_callback(model, filepath, weights_only):
    """A `filepath` with fields, such as "{epoch:02d}", stands for all the files that it names."""
    save(model, filepath, weights_only if is_unknown(weights_only) else not weights_only)


@export("keras.{models,saving}.save_model")
def save_model(
    model, filepath, overwrite=True, include_optimizer=True, save_format=None, **options
):
    save(model, filepath, True if overwrite is True else unknown(), save_format)


@export("keras.{models,saving}.load_model")
def load_whole_model(filepath, custom_objects=None, compile=True, *options, **more):
    # What a file's own layers do with each other is not the program's fault.
    return quietly(load_model, filepath, custom_objects, compile)


@export("keras.models.model_from_json")
def model_from_json(json_string, custom_objects=None):
    return quietly(from_json, json_string, custom_objects)
