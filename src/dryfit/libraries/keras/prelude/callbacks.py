"""Callbacks. The built-in ones change no shape, but a program's own may use the model."""

from dryfit.intrinsics import export, is_unknown, new_size, repeated, unknown
from keras._engine import overrides

from dryfit.libraries.keras.prelude.saving import save_from_callback

BATCH_HOOKS = ("on_batch_begin", "on_train_batch_begin", "on_batch_end", "on_train_batch_end")


@export("keras.callbacks.Callback")
class Callback:
    def __init__(self, *args, **kwargs):
        pass

    def _hook(self, name, *args):
        if overrides(self, name):
            getattr(self, name)(*args, unknown(data=True))

    def _attend(self, model):
        self.model = model
        self._hook("on_train_begin")
        for epoch in range(new_size("length", 1)):
            self._hook("on_epoch_begin", epoch)
            if any(overrides(self, name) for name in BATCH_HOOKS):
                for batch in range(new_size("length", 1)):
                    for name in BATCH_HOOKS:
                        self._hook(name, batch)
            self._hook("on_epoch_end", epoch)
        self._hook("on_train_end")


@export("keras.callbacks.LambdaCallback")
class LambdaCallback(Callback):
    def __init__(self, on_epoch_begin=None, on_epoch_end=None, **hooks):
        hooks.update(on_epoch_begin=on_epoch_begin, on_epoch_end=on_epoch_end)
        for name, hook in hooks.items():
            if hook is not None:
                setattr(self, name, hook)


@export("keras.callbacks.ModelCheckpoint")
class ModelCheckpoint(Callback):
    def __init__(
        self,
        filepath=None,
        monitor=None,
        verbose=0,
        save_best_only=False,
        save_weights_only=False,
        *args,
        **kwargs,
    ):
        self.filepath, self.save_weights_only = filepath, save_weights_only

    def _attend(self, model):
        save_from_callback(model, self.filepath, self.save_weights_only)


@export("keras.callbacks.History")
class History(Callback):
    pass


class Logs:
    """A history's dictionary: each of its lists has a number for each epoch."""

    def __init__(self, epochs):
        self._epochs = epochs

    def __getitem__(self, name):
        return repeated([(unknown("float"), self._epochs)])


def run_callbacks(model, callbacks):
    for callback in callbacks:
        if not is_unknown(callback) and hasattr(callback, "_attend"):
            callback._attend(model)
