"""The settings of each type of model. Sizes are kept under the names that all types share."""

from dryfit.intrinsics import export, is_unknown, new_size, noted, unknown
from transformers.internal import stored_settings

# What only says where and how the weights are found and held.
LOADING = (
    "attn_implementation", "cache_dir", "device_map", "dtype", "force_download", "from_tf",
    "ignore_mismatched_sizes", "load_in_4bit", "load_in_8bit", "local_files_only",
    "low_cpu_mem_usage", "proxies", "quantization_config", "revision", "token", "torch_dtype",
    "trust_remote_code", "use_auth_token", "use_safetensors",
)  # fmt: skip


@export("transformers.{PretrainedConfig,PreTrainedConfig}")
class Config:
    """`_sizes` holds a type's defaults, and `_aliases` its own names for the shared ones."""

    _configuration = True
    _sizes, _aliases = {}, {}
    model_type = ""
    problem_type = None
    return_dict = True
    output_hidden_states = output_attentions = is_decoder = torchscript = False

    def __init__(self, **options):
        self._start("by default")
        self.update(options)

    def _start(self, where):
        for name, size in {"num_labels": 2, **self._sizes}.items():
            if name not in vars(self):
                vars(self)[name] = noted(size, f"{name} is {size} {where}")

    def update(self, config_dict):
        for name, value in config_dict.items():
            setattr(self, name, value)

    def __setattr__(self, name, value):
        if not is_unknown(name) and name == "id2label" and value is not None:
            vars(self)["num_labels"] = len(value)
        vars(self)[name if is_unknown(name) else self._aliases.get(name, name)] = value

    def __getattr__(self, name):
        return vars(self).get(self._aliases.get(name), unknown())

    @property
    def use_return_dict(self):
        return self.return_dict

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, **options):
        if not cls._sizes or "return_unused_kwargs" in options:
            return unknown()
        name, made = pretrained_model_name_or_path, object.__new__(cls)
        stored = None if "subfolder" in options else stored_settings(name)
        if stored is not None and stored.get("model_type") == cls.model_type:
            made._start(f"in {name}" if not is_unknown(name) else "by default")
            made.update(stored)
        else:
            made._leave_open()
        made.update({key: value for key, value in options.items() if key not in LOADING})
        return made

    def _leave_open(self):
        for name in ("num_labels", *self._sizes):
            vars(self)[name] = new_size(low=1, name=name)
        self.problem_type, self.output_hidden_states = unknown(), unknown("bool")


def _text_sizes(vocabulary, width, layers, heads, **more):
    shared = {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": heads}
    return {"vocab_size": vocabulary, **shared, **more}


def _own_names(width, layers, heads, **more):
    return {width: "hidden_size", layers: "num_hidden_layers", heads: "num_attention_heads", **more}


@export("transformers.BertConfig")
class BertConfig(Config):
    model_type = "bert"
    _sizes = _text_sizes(30522, 768, 12, 12, max_position_embeddings=512)


@export("transformers.RobertaConfig")
class RobertaConfig(Config):
    model_type = "roberta"
    _sizes = _text_sizes(50265, 768, 12, 12, max_position_embeddings=512)


@export("transformers.XLMRobertaConfig")
class XLMRobertaConfig(Config):
    model_type = "xlm-roberta"
    _sizes = BertConfig._sizes


@export("transformers.DistilBertConfig")
class DistilBertConfig(Config):
    model_type = "distilbert"
    _sizes = _text_sizes(30522, 768, 6, 12, max_position_embeddings=512)
    _aliases = _own_names("dim", "n_layers", "n_heads")


@export("transformers.GPT2Config")
class GPT2Config(Config):
    model_type = "gpt2"
    _sizes = _text_sizes(50257, 768, 12, 12, max_position_embeddings=1024)
    _aliases = _own_names("n_embd", "n_layer", "n_head", n_positions="max_position_embeddings")


@export("transformers.LlamaConfig")
class LlamaConfig(Config):
    model_type = "llama"
    _sizes = _text_sizes(32000, 4096, 32, 32)


@export("transformers.T5Config")
class T5Config(Config):
    model_type = "t5"
    _sizes = _text_sizes(32128, 512, 6, 8)
    _aliases = _own_names("d_model", "num_layers", "num_heads")


@export("transformers.ViTConfig")
class ViTConfig(Config):
    model_type = "vit"
    _sizes = {
        "hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12,
        "image_size": 224, "patch_size": 16, "num_channels": 3,
    }  # fmt: skip


class AnyConfig(Config):
    """The settings of a type of model that is not known."""

    model_type = unknown("str")
    _sizes = {"vocab_size": 0, "hidden_size": 0}

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, **options):
        made = object.__new__(cls)
        made._leave_open()
        made.update(options)
        return made


CONFIGS = {
    "bert": BertConfig, "roberta": RobertaConfig, "xlm-roberta": XLMRobertaConfig,
    "distilbert": DistilBertConfig, "gpt2": GPT2Config, "llama": LlamaConfig, "t5": T5Config,
    "vit": ViTConfig,
}  # fmt: skip


@export("transformers.AutoConfig")
class AutoConfig:
    @staticmethod
    def from_pretrained(pretrained_model_name_or_path, **options):
        if "return_unused_kwargs" in options:
            return unknown()
        stored = None if "subfolder" in options else stored_settings(pretrained_model_name_or_path)
        chosen = AnyConfig if stored is None else CONFIGS.get(stored.get("model_type"), AnyConfig)
        return chosen.from_pretrained(pretrained_model_name_or_path, **options)
