"""Hugging Face's transformers: what its tokenizers and best-known PyTorch models take and give."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "IndexError", "ValueError")
INERT = (
    "transformers.__version__", "transformers.AdamW", "transformers.Adafactor", "transformers.get_",
    "transformers.BitsAndBytesConfig", "transformers.EarlyStoppingCallback",
    "transformers.GenerationConfig", "transformers.HfArgumentParser", "transformers.logging",
    "transformers.optimization", "transformers.set_seed", "transformers.Seq2SeqTrainingArguments",
    "transformers.TrainingArguments", "transformers.trainer_utils", "transformers.utils",
)  # fmt: skip
_OFFERED_AT_THE_TOP = ("models", "modeling_", "configuration_", "tokenization_")


def spellings(cx: Machine, path: str) -> list[str]:
    words = path.split(".")
    if len(words) > 2 and words[1].startswith(_OFFERED_AT_THE_TOP):
        return [f"transformers.{words[-1]}"]
    return [path]
