"""The settings that come with a checkpoint: a published one, or a folder with a `config.json`."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.files import locate, path_text, written
from dryfit.libraries.registry import function
from dryfit.values import MISSING, DictValue, Unknown, Value

_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
_ROBERTA = {"max_position_embeddings": 514}
_T5_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}
# Each has its type of model, and the settings that differ from that type's defaults.
_PUBLISHED: dict[str, tuple[str, dict[str, int]]] = {
    "google-bert/bert-base-uncased": ("bert", {}),
    "google-bert/bert-base-cased": ("bert", {"vocab_size": 28996}),
    "google-bert/bert-base-chinese": ("bert", {"vocab_size": 21128}),
    "google-bert/bert-base-multilingual-cased": ("bert", {"vocab_size": 119547}),
    "google-bert/bert-large-uncased": ("bert", _LARGE),
    "dslim/bert-base-NER": ("bert", {"vocab_size": 28996, "num_labels": 9}),
    "sentence-transformers/all-MiniLM-L6-v2": ("bert", {"hidden_size": 384, "num_hidden_layers": 6}),
    "sentence-transformers/all-MiniLM-L12-v2": ("bert", {"hidden_size": 384}),
    "distilbert/distilbert-base-uncased": ("distilbert", {}),
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": ("distilbert", {"num_labels": 2}),
    "FacebookAI/roberta-base": ("roberta", _ROBERTA),
    "FacebookAI/roberta-large": ("roberta", _ROBERTA | _LARGE),
    "FacebookAI/xlm-roberta-base": ("xlm-roberta", _ROBERTA | {"vocab_size": 250002}),
    "openai-community/gpt2": ("gpt2", {}),
    "openai-community/gpt2-medium": ("gpt2", _LARGE),
    "distilbert/distilgpt2": ("gpt2", {"num_hidden_layers": 6, "num_labels": 1}),
    "google-t5/t5-small": ("t5", {}),
    "google-t5/t5-base": ("t5", _T5_BASE),
    "google/flan-t5-small": ("t5", {"num_hidden_layers": 8, "num_attention_heads": 6}),
    "google/flan-t5-base": ("t5", _T5_BASE),
    "google/vit-base-patch16-224": ("vit", {"num_labels": 1000}),
    "google/vit-base-patch16-224-in21k": ("vit", {}),
}  # fmt: skip
# The checkpoints that hold a trained layer named `classifier`.
_WITH_CLASSIFIER = (
    "dslim/bert-base-NER",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "google/vit-base-patch16-224",
)
# The models of these owners also go by their bare names.
_OWNERS = ("", "google-bert/", "distilbert/", "FacebookAI/", "openai-community/", "google-t5/")


def _config_path(name: Value) -> Value:
    text = path_text(name)
    return name if text is None else f"{text}/config.json"


def _published_as(cx: Machine, name: Value) -> str | None:
    """A folder of the same name comes first."""
    text = path_text(name)
    if text is None or locate(cx, name) is not None:
        return None
    return next((owner + text for owner in _OWNERS if owner + text in _PUBLISHED), None)


@function("transformers.internal.stored_settings")
def stored_settings(cx: Machine, name: Value) -> Value:
    """A dictionary like a checkpoint's `config.json`, or `None`."""
    if isinstance(saved := written(cx, _config_path(name)), DictValue):
        return saved
    if (published := _published_as(cx, name)) is not None:
        model_type, settings = _PUBLISHED[published]
        entries = [(k, noted(cx, v, f"{k} is {v} in {name}")) for k, v in settings.items()]
        return DictValue([("model_type", model_type), *entries])
    if saved is not MISSING:
        return None
    text = cx.call(cx.world.resolve("io.text_of"), (_config_path(name),))
    found = (
        Unknown() if isinstance(text, Unknown) else cx.call(cx.world.resolve("json.loads"), (text,))
    )
    return found if isinstance(found, DictValue) else None


@function("transformers.internal.published_type")
def published_type(cx: Machine, name: Value) -> str | None:
    published = _published_as(cx, name)
    return None if published is None else _PUBLISHED[published][0]


@function("transformers.internal.trained_labels")
def trained_labels(cx: Machine, name: Value) -> Value:
    """The outputs of the classifier whose weights a published checkpoint holds, or `None`."""
    published = _published_as(cx, name)
    if published is None or published not in _WITH_CLASSIFIER:
        return None
    count = _PUBLISHED[published][1]["num_labels"]
    return noted(cx, count, f"{name} was trained with {count} labels")
