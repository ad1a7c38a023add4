"""The base class of pretrained models, and the records that they return."""

from dryfit.intrinsics import (
    as_size,
    export,
    is_constant,
    is_unknown,
    new_size,
    path_text,
    remember_written,
    repeated,
    unknown,
)
from torch import nn
from torch.nn.internal import add_member, no_effect

from dryfit.libraries.transformers.prelude.configs import LOADING, Config

# The settings that `from_pretrained` takes besides the sizes.
SETTINGS = (
    "id2label", "label2id", "num_labels", "output_attentions", "output_hidden_states",
    "problem_type", "return_dict", "is_decoder", "torchscript", "use_cache", "pad_token_id",
)  # fmt: skip


class Output:
    """Fields that are `None` have no position. `_front` holds those whose position is certain."""

    _joins_by_field = True

    def __init__(self, front, whole, **fields):
        self._front, self._whole = tuple(front), whole
        vars(self).update(fields)

    def __getitem__(self, key):
        if is_unknown(key):
            return unknown()
        if isinstance(key, str):
            return getattr(self, key)
        if is_constant(key) and 0 <= key < len(self._front):
            return self._front[key]
        return self.to_tuple()[key] if self._whole or isinstance(key, slice) else unknown()

    def to_tuple(self):
        if self._whole:
            return self._front
        return repeated([*[(item, 1) for item in self._front], (unknown(), new_size())], "tuple")

    def __iter__(self):
        """Old releases give a tuple, and new ones the names of the fields."""
        return iter(unknown())

    def __len__(self):
        return len(self.to_tuple())


def flag(config, options, name):
    """A switch of the call, or else of the model."""
    return getattr(config, name) if options.get(name) is None else options[name]


def as_asked(output, config, options):
    plain = flag(config, options, "return_dict") is False or config.torchscript is True
    return output.to_tuple() if not is_unknown(output) and plain else output


@export("transformers.PreTrainedModel")
class PreTrainedModel(nn.Module):
    config_class = None
    init_weights = post_init = tie_weights = no_effect
    gradient_checkpointing_enable = gradient_checkpointing_disable = no_effect

    def __init__(self, config, *args, **options):
        self.config = config
        self._state_is_hooked = True
        add_member(self, None)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, *args, config=None, **options):
        name, kind = pretrained_model_name_or_path, cls.config_class
        if "output_loading_info" in options:
            return unknown()
        rest = {key: value for key, value in options.items() if key not in LOADING}
        if config is None and kind is not None:
            settings = {key: rest.pop(key) for key in list(rest) if _is_setting(kind, key)}
            config = kind.from_pretrained(name, **settings)
        if config is None or not (is_unknown(config) or isinstance(config, Config)):
            config = unknown()
        model = cls(config, *args, **rest)
        if not is_unknown(model) and options.get("ignore_mismatched_sizes", False) is False:
            model._require_weights_to_fit(name)
        return model.eval()

    def _require_weights_to_fit(self, name):
        pass

    def save_pretrained(self, save_directory, *args, **options):
        folder, config = path_text(save_directory), self.config
        saved = (
            unknown() if is_unknown(config) else {**vars(config), "model_type": config.model_type}
        )
        remember_written(save_directory if folder is None else f"{folder}/config.json", saved)

    def resize_token_embeddings(self, new_num_tokens=None, pad_to_multiple_of=None, **options):
        if new_num_tokens is not None:
            exact = pad_to_multiple_of is None
            self.config.vocab_size = as_size(new_num_tokens) if exact else new_size(low=1)
            self._take_vocabulary(self.config.vocab_size)
        return unknown()

    def _take_vocabulary(self, size):
        pass


def _is_setting(kind, key):
    if is_unknown(key):
        return False
    return key in SETTINGS or key in kind._sizes or key in kind._aliases or "drop" in key
