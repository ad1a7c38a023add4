"""Lightning's `Trainer`: one epoch of each stage, with the hooks in their order."""

from dryfit.intrinsics import (
    attempt,
    export,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    unknown,
)
from lightning.internal import overrides, parameter_count
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler, SequentialSampler

from dryfit.libraries.lightning.prelude.modules import LightningDataModule

# For each stage: its word in the hooks of its steps, and in those of its loader and its limit.
_VALIDATION = ("validation", "val")
_TEST = ("test", "test")
_PREDICT = ("predict", "predict")


def _is_a(value, kind):
    return not is_unknown(value) and isinstance(value, kind) is True


def _called(method, *args):
    """Hooks take as many of their arguments as they name."""
    count = parameter_count(method)
    return method(*args[:count]) if is_constant(count) else method(*args)


def _processes(devices, strategy):
    """Among how many processes the rows are dealt; `None` if the program does not say."""
    if is_unknown(devices):
        return None
    count = len(devices) if _is_a(devices, list) else devices
    if is_constant(count) and count >= 0:
        return max(count, 1)
    plain = _is_a(strategy, str) and strategy == "auto"
    return 1 if plain and (devices is None or (_is_a(devices, str) and devices == "auto")) else None


@export("lightning.Trainer")
class Trainer:
    """Without a word on devices, it is taken to have one."""

    datamodule = None

    def __init__(self, *args, callbacks=None, devices=None, strategy="auto", **options):
        self._options = options
        self.callbacks = callbacks if _is_a(callbacks, list) else [callbacks]
        self.max_epochs = options.get("max_epochs", unknown())
        self._ranks = _processes(options.get("gpus", devices), strategy)
        if options.get("use_distributed_sampler") is False:
            self._ranks = 1
        elif "num_nodes" in options and (options["num_nodes"] == 1) is not True:
            self._ranks = None

    def _hook(self, name, *args):
        model = self.lightning_module
        for callback in self.callbacks:
            if overrides(callback, name):
                _called(getattr(callback, name), self, model, *args)
        if overrides(model, name):
            _called(getattr(model, name), *args)

    def _begin(self, stage, model, loaders, datamodule):
        """Run the set-up, and give back the loaders that are not a data module."""
        if _is_a(loaders, LightningDataModule):
            loaders, datamodule = None, loaders
        if model is not None:
            self.lightning_module = model
        if datamodule is not None:
            self.datamodule = datamodule
        model = self.lightning_module
        model.trainer = self
        for owner in (self.datamodule, model):
            if overrides(owner, "prepare_data"):
                owner.prepare_data()
        if overrides(self.datamodule, "setup"):
            self.datamodule.trainer = self
            self.datamodule.setup(stage=stage)
        self._hook("setup", stage)
        self._hook("configure_model")
        return loaders

    def _loaders(self, word, given):
        if given is not None:
            return given
        name = f"{word}_dataloader"
        for owner in (self.datamodule, self.lightning_module):
            if is_unknown(owner):
                return unknown()
            if overrides(owner, name):
                return getattr(owner, name)()
        return None

    def _dealt(self, loader):
        """The loader as each process gets it."""
        if is_unknown(loader) or type(loader) is not DataLoader or self._ranks == 1:
            return loader
        if type(loader.sampler) not in (RandomSampler, SequentialSampler) or loader._streams:
            return loader
        sampler = DistributedSampler(loader.dataset, self._ranks)
        return DataLoader(
            loader.dataset,
            loader.batch_size,
            sampler=sampler,
            collate_fn=loader._converts,
            drop_last=loader.drop_last,
        )

    def _limit(self, word):
        """How many batches a stage takes: `None` for all of them."""
        options = self._options
        quick, limit = options.get("fast_dev_run", False), options.get(f"limit_{word}_batches")
        if is_unknown(quick) or options.get("overfit_batches", 0) != 0:
            return 1
        if quick:
            return int(quick)
        if is_unknown(limit):
            return 1
        if isinstance(limit, float):
            # A fraction ends before the last batch.
            return None if limit == 1 else int(limit > 0)
        steps = options.get("max_steps", -1) if word == "train" else -1
        if limit is None and (is_unknown(steps) or (steps is not None and steps >= 0)):
            return steps if is_constant(steps) else 1
        return limit

    def _batches(self, word, loader):
        batches, limit = self._dealt(loader), self._limit(word)
        return enumerate(batches) if limit is None else zip(range(limit), batches)

    def _transferred(self, batch):
        for name in (
            "on_before_batch_transfer",
            "transfer_batch_to_device",
            "on_after_batch_transfer",
        ):
            for owner in (self.datamodule, self.lightning_module):
                if overrides(owner, name):
                    more = (unknown(), 0) if name.startswith("transfer") else (0,)
                    batch = _called(getattr(owner, name), batch, *more)
                    break
        return batch

    def _evaluate(self, words, given):
        """One pass over each loader. Gives what the steps returned."""
        (stage, word), model = words, self.lightning_module
        if stage != "predict" and not overrides(model, f"{stage}_step"):
            return None
        loaders = self._loaders(word, given)
        if loaders is None or self._limit(word) == 0:
            return None
        if _is_a(loaders, dict):
            loaders = list(loaders.values())
        if not _is_a(loaders, (list, tuple)) or not _is_a(loaders[0], DataLoader):
            loaders = [loaders]
        model.eval()
        self._hook(f"on_{stage}_start")
        self._hook(f"on_{stage}_epoch_start")
        results = [
            self._pass(stage, word, loader, (number,) if len(loaders) > 1 else ())
            for number, loader in enumerate(loaders)
        ]
        results = results[0] if len(results) == 1 else results
        self._end_epoch(stage, stage, results)
        self._hook(f"on_{stage}_end")
        model.train()
        return results

    def _pass(self, stage, word, loader, number):
        step, results = getattr(self.lightning_module, f"{stage}_step"), []
        for index, batch in self._batches(word, loader):
            batch = self._transferred(batch)
            self._hook(f"on_{stage}_batch_start", batch, index, *number)
            results.append(_called(step, batch, index, *number))
            self._hook(f"on_{stage}_batch_end", results[-1], batch, index, *number)
        return results

    def _end_epoch(self, stage, old_name, results):
        # Releases before 2.0 hand the steps' results to a hook.
        if overrides(self.lightning_module, f"{old_name}_epoch_end"):
            getattr(self.lightning_module, f"{old_name}_epoch_end")(results)
        self._hook(f"on_{stage}_epoch_end")

    def _train_on(self, batch, index):
        model = self.lightning_module
        count = parameter_count(model.training_step)
        if is_constant(count) and count > 2:
            # Releases before 2.0 call it once for each optimizer.
            return model.training_step(batch, index, new_size("data"))
        result = _called(model.training_step, batch, index)
        loss = result.get("loss") if _is_a(result, dict) else result
        if model.automatic_optimization is True and is_tensor(loss):
            if not overrides(model, "backward"):
                loss.backward()
        return result

    def _training_batches(self, loaders):
        """Several loaders are read side by side, and their batches come in the same structure."""
        if _is_a(loaders, dict):
            return [{name: next(iter(each)) for name, each in loaders.items()}]
        if _is_a(loaders, (list, tuple)) and _is_a(loaders[0], DataLoader):
            return [[next(iter(each)) for each in loaders]]
        return loaders

    def fit(self, model, train_dataloaders=None, val_dataloaders=None, datamodule=None, **options):
        given = options.get("train_dataloader", train_dataloaders)
        given = self._begin("fit", model, given, datamodule)
        if is_unknown(model):
            return
        self._hook("configure_optimizers")
        self._hook("on_fit_start")
        loaders = self._loaders("train", given)
        self._hook("on_train_start")
        self._hook("on_train_epoch_start")
        results = []
        batches = () if loaders is None else self._training_batches(loaders)
        for index, batch in self._batches("train", batches):
            batch = self._transferred(batch)
            self._hook("on_train_batch_start", batch, index)
            results.append(attempt(self._train_on, batch, index))
            self._hook("on_train_batch_end", results[-1], batch, index)
        self._evaluate(_VALIDATION, val_dataloaders)
        wrapped = [{"loss": result} if is_tensor(result) else result for result in results]
        self._end_epoch("train", "training", wrapped)
        self._hook("on_train_end")
        self._hook("on_fit_end")

    def validate(
        self, model=None, dataloaders=None, ckpt_path=None, verbose=True, datamodule=None, **_
    ):
        self._evaluate(_VALIDATION, self._begin("validate", model, dataloaders, datamodule))
        return unknown(data=True)

    def test(
        self, model=None, dataloaders=None, ckpt_path=None, verbose=True, datamodule=None, **old
    ):
        given = old.get("test_dataloaders", dataloaders)
        self._evaluate(_TEST, self._begin("test", model, given, datamodule))
        return unknown(data=True)

    def predict(self, model=None, dataloaders=None, datamodule=None, *settings, **named):
        results = self._evaluate(_PREDICT, self._begin("predict", model, dataloaders, datamodule))
        return unknown() if results is None else results
