"""What a tokenizer makes of text. The number of tokens depends on the text, within the set limits."""

from __future__ import annotations

from collections.abc import Mapping

from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.registry import attribute, function, kind
from dryfit.shapes.checks import Undecided
from dryfit.sizes import DATA, LENGTH, Size, symbol
from dryfit.values import MISSING, DictValue, ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import mark_open
from dryfit.values.conversions import as_size
from dryfit.values.joins import join

# A dictionary whose entries are attributes too.
_ENCODING = "transformers.internal.BatchEncoding"
kind(_ENCODING, "dict")

_KINDS = {"pt": "torch.Tensor", "np": "np.ndarray"}
_FOLLOWED = frozenset({
    "add_special_tokens", "is_split_into_words", "max_length", "padding", "padding_side",
    "return_attention_mask", "return_offsets_mapping", "return_special_tokens_mask",
    "return_tensors", "return_token_type_ids", "text_pair", "truncation", "verbose",
})  # fmt: skip
# With these the number of tokens is another, in some releases or in all.
_LENGTHENING = frozenset({"pad_to_max_length", "pad_to_multiple_of", "truncation_strategy"})
_TRUNCATING = (True, "longest_first", "only_first", "only_second")


def _tokens(cx: Machine, options: Mapping[str, Value]) -> Size:
    limit, padding, truncation = (options.get(k) for k in ("max_length", "padding", "truncation"))
    if _LENGTHENING & options.keys() or any(isinstance(v, Unknown) for v in (padding, truncation)):
        return symbol("tokens", low=1)
    padded, cut = padding == "max_length", truncation in _TRUNCATING
    if limit is None:
        return symbol("tokens", low=1) if padded else symbol("tokens", DATA, 1)
    size = as_size(limit)
    if padded and cut:
        return noted(cx, size, "the tokenizer pads and cuts each text to max_length", limit)
    return symbol("tokens", DATA, size if padded else 1, size if cut else None)


def _texts(text: Value, in_words: Value) -> Size | None:
    """How many texts there are; `None` for one that is given alone."""
    if isinstance(text, str) or (isinstance(text, Unknown) and text.kind == "str"):
        return None
    if isinstance(text, (tuple, ListValue)):
        items = ListValue(text) if isinstance(text, tuple) else text
        if not in_words:
            return items.length
        first = items.runs[0].sample() if items.runs else Unknown()
        if in_words is True and isinstance(first, (tuple, ListValue)):
            return items.length
        if in_words is True and _texts(first, False) is None:
            return None
    raise Undecided


def _field(cx: Machine, rows: Size | None, sizes: tuple[Size, ...], form: Value) -> Value:
    if form is None:
        item: Value = Unknown(kind="int", data=True)
        for size in reversed(sizes if rows is None else (rows, *sizes)):
            item = ListValue(Runs([Run(size, item)]))
        return item
    if form not in _KINDS:
        raise Undecided
    count = noted(cx, 1, "the tokenizer gives one text a batch axis") if rows is None else rows
    return cx.stamp(Tensor((count, *sizes), "int64"), _KINDS[str(form)])


@function("transformers.internal.encoded")
def encoded(cx: Machine, text: Value, segments: Value, alone: Value, given: DictValue) -> Value:
    """`segments` says whether there are token types by default; `None` if that is not known.

    With `alone`, the text is one, whatever its form.
    """
    options = {str(name): value for name, value in given.entries()}
    if given.open or not options.keys() <= _FOLLOWED | _LENGTHENING:
        raise Undecided
    form = options.get("return_tensors")
    try:
        rows = None if alone else _texts(text, options.get("is_split_into_words"))
    except Undecided:
        if form != "pt":
            raise
        rows = symbol("n", LENGTH, 1)
    if form == "np" and rows is not None and options.get("padding") in (None, False):
        raise Undecided  # rows of different lengths make an array of objects
    tokens = _tokens(cx, options)
    wanted = {
        "input_ids": True,
        "token_type_ids": _chosen(options.get("return_token_type_ids"), segments),
        "attention_mask": _chosen(options.get("return_attention_mask"), True),
        "special_tokens_mask": options.get("return_special_tokens_mask", False),
        "offset_mapping": options.get("return_offsets_mapping", False),
    }
    result = DictValue(kind=_ENCODING)
    for name in [name for name, present in wanted.items() if present is True]:
        sizes = (tokens, 2) if name == "offset_mapping" else (tokens,)
        result.cells.put(name, _field(cx, rows, sizes, form))
    if unsure := [name for name, present in wanted.items() if not isinstance(present, bool)]:
        mark_open(result.cells, frozenset(unsure))
    return result


def _chosen(setting: Value, default: Value) -> Value:
    return default if setting is None else setting


@function("transformers.internal.features")
def features(**entries: Value) -> Value:
    return DictValue(entries.items(), _ENCODING)


@function(f"{_ENCODING}.to")
def moved(encoding: Value, *where: Value, **options: Value) -> Value:
    return encoding


@function(f"{_ENCODING}.__setattr__")
def shadow(encoding: DictValue, name: str, value: Value) -> None:
    """The attribute then differs from the entry, and one cell stands for both."""
    if name in encoding.cells:
        encoding.cells.put(name, join(encoding.get(name), value))


@attribute(f"{_ENCODING}.data")
def data(encoding: Value) -> Value:
    return encoding


def _define_entry(name: str) -> None:
    @attribute(f"{_ENCODING}.{name}")
    def entry(encoding: DictValue) -> Value:
        found = encoding.get(name)
        return Unknown() if found is MISSING else found


for _name in (
    "input_ids", "token_type_ids", "attention_mask", "special_tokens_mask", "offset_mapping",
    "pixel_values", "labels", "encodings", "is_fast", "n_sequences", "sequence_ids", "tokens",
    "word_ids", "char_to_token", "char_to_word", "token_to_chars", "token_to_sequence",
    "token_to_word", "word_to_chars", "word_to_tokens",
):  # fmt: skip
    _define_entry(_name)
