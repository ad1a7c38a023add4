"""Tokenizers, and the image processor of vision transformers."""

from dryfit.intrinsics import (
    export,
    is_tensor,
    is_unknown,
    new_size,
    noted,
    shape_of,
    tensor,
    unknown,
)
from transformers.internal import encoded, features, published_type

# Whether the tokenizers of a type of model give token types. For DistilBERT, releases differ.
SEGMENTS = {"bert": True, "roberta": False, "xlm-roberta": False, "gpt2": False, "t5": False}


@export(
    "transformers.AutoTokenizer",
    "transformers.{Bert,DistilBert,Roberta,XLMRoberta,GPT2,T5}Tokenizer{,Fast}",
)
class Tokenizer:
    _segments = None

    def __init__(self, *args, **options):
        pass

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, *args, **options):
        made = object.__new__(cls)
        if "model_input_names" not in options:
            made._segments = SEGMENTS.get(published_type(pretrained_model_name_or_path))
        return made

    def __call__(self, text=None, text_pair=None, **options):
        return encoded(text, self._segments, False, options)

    batch_encode_plus = __call__

    def encode_plus(self, text, text_pair=None, **options):
        return encoded(text, self._segments, True, options)

    def encode(self, text, text_pair=None, **options):
        # Releases differ in whether a list is one text in words, or several texts.
        single = not is_unknown(text) and isinstance(text, str)
        return encoded(text if single else unknown(), False, single, options)["input_ids"]

    def decode(self, token_ids, *args, **options):
        return unknown()

    def __len__(self):
        return new_size(low=1, name="vocabulary")


@export("transformers.{Auto,ViT}ImageProcessor")
class ImageProcessor:
    """Once the program sets anything on it, its pictures are unknown."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, **options):
        plain = all(name in ("cache_dir", "use_fast", "do_rescale") for name in options)
        known = plain and published_type(pretrained_model_name_or_path) == "vit"
        return object.__new__(cls) if known else unknown()

    def __call__(self, images, return_tensors=None, **options):
        changed = vars(self) or options
        if is_unknown(return_tensors) or return_tensors != "pt" or changed:
            return unknown()
        count = new_size("length", 1, name="n")
        if is_tensor(images) and shape_of(images) is not None:
            count = shape_of(images)[0] if len(shape_of(images)) == 4 else 1
        elif not is_unknown(images) and isinstance(images, (list, tuple)):
            count = len(images)
        side = noted(224, "the processor resizes each picture to 224 by 224")
        return features(pixel_values=tensor((count, 3, side, side), "float32", "torch.Tensor"))

    preprocess = __call__

    def __getattr__(self, name):
        if name == "size":  # a dictionary, which may be changed in place
            self._changed = True
        return unknown()
