"""What users of Lightning subclass: modules, data modules and callbacks."""

from dryfit.intrinsics import export, is_unknown, unknown
from lightning.internal import constructor_arguments
from torch import nn


class Settings:
    """`hparams`: a dictionary whose entries are attributes too. Any other name is unknown."""

    def __getitem__(self, name):
        return unknown() if is_unknown(name) else getattr(self, name)

    def __setitem__(self, name, value):
        setattr(self, name, value)

    def __contains__(self, name):
        return name in vars(self) or unknown("bool")

    def get(self, name, default=None):
        return self[name]

    def update(self, *others, **more):
        for name, value in dict(*others, **more).items():
            self[name] = value

    def keys(self):
        return vars(self).keys()

    def items(self):
        return vars(self).items()


class Hooks:
    """What both kinds of module offer. The trainer calls only the hooks that the program defines."""

    _settings = None

    def _ignored(self, *args, **options):
        return None

    prepare_data = setup = teardown = _ignored

    @property
    def hparams(self):
        if self._settings is None:
            self._settings = Settings()
        return self._settings

    @hparams.setter
    def hparams(self, settings):
        self._settings = settings

    def save_hyperparameters(self, *chosen, ignore=None, frame=None, logger=True):
        if chosen and (is_unknown(chosen[0]) or not isinstance(chosen[0], str)):
            given = chosen[0]
            if not is_unknown(given):
                self.hparams.update(given if isinstance(given, dict) else vars(given))
            return
        # Names that are left out would fail where they are read, so they may as well be kept.
        self.hparams.update(constructor_arguments(self))


@export("lightning.LightningModule")
class LightningModule(Hooks, nn.Module):
    automatic_optimization = True
    log = log_dict = print = toggle_optimizer = untoggle_optimizer = Hooks._ignored
    clip_gradients = Hooks._ignored

    def manual_backward(self, loss, *args, **options):
        loss.backward(*args, **options)

    def predict_step(self, batch, batch_idx=0, dataloader_idx=0):
        return self(batch)

    def freeze(self):
        self.eval()

    def unfreeze(self):
        self.train()


@export("lightning.LightningDataModule")
class LightningDataModule(Hooks):
    def __init__(self, *args, **options):
        pass


@export("lightning.Callback")
class Callback:
    def __init__(self):
        pass
