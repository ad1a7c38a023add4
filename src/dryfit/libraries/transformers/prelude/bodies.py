"""The stacks of layers that turn tokens or patches into hidden states. Their insides are not followed."""

from dryfit.intrinsics import (
    as_size,
    axis_of,
    below,
    export,
    fault,
    is_constant,
    is_unknown,
    new_size,
    repeated,
    require_equal,
    same,
    shape_of,
    show,
    tensor,
    unknown,
)
from transformers.internal import is_entered, is_rebuilt

from dryfit.libraries.transformers.prelude.base import Output, PreTrainedModel, as_asked, flag
from dryfit.libraries.transformers.prelude.configs import (
    BertConfig,
    DistilBertConfig,
    GPT2Config,
    LlamaConfig,
    RobertaConfig,
    T5Config,
    ViTConfig,
    XLMRobertaConfig,
)


def states(*sizes):
    return tensor(sizes, "float32", "torch.Tensor")


class Body(PreTrainedModel):
    """`_names` are its parts, of which the first embeds. Once a part is changed, nothing is known.

    A body that `_caches` puts its keys and values second among its results.
    """

    _pools = _caches = _limited = False
    _refused_ranks = ()

    def __init__(self, config, add_pooling_layer=True, **options):
        PreTrainedModel.__init__(self, config)
        self._parts = tuple((name, unknown()) for name in self._names)
        vars(self).update(dict(self._parts))
        self._width, self._depth = as_size(config.hidden_size), as_size(config.num_hidden_layers)
        self._pools = self._pools and add_pooling_layer

    def _untouched(self, count=None):
        return not any(is_entered(part) for _, part in self._parts[:count])

    def resize_position_embeddings(self, new_num_position_embeddings):
        self._limited = False

    def _rows_and_length(self, ids):
        shape = shape_of(ids)
        if shape is None:
            return (axis_of(ids, 0), axis_of(ids, 1)) if self._refused_ranks else None
        if len(shape) in self._refused_ranks:
            advice = "add a batch axis with unsqueeze(0)"
            if len(shape) > 2:
                advice = "a tokenizer gives each text a batch axis: squeeze it out in the dataset"
            message = f"this model takes token ids of (batch, tokens), but they are {show(ids)}"
            fault("rank", message, *shape[1:2], ids, advice=advice, raises="ValueError")
        if len(shape) != 2:
            return None
        limit = self.config.max_position_embeddings if self._limited else None
        if below(limit, shape[1]) and self._untouched(2 if self._caches else 1):
            message = f"this model takes at most {limit} tokens, but {show(ids)} has {shape[1]}"
            advice = f"tokenize with truncation=True and max_length={limit}"
            fault("layer-input", message, shape[1], limit, advice=advice)
        return shape

    def forward(self, input_ids=None, *more, inputs_embeds=None, **options):
        if is_rebuilt(self, self._parts):
            return unknown()
        if input_ids is None and inputs_embeds is not None:
            sizes = axis_of(inputs_embeds, 0), axis_of(inputs_embeds, 1)
            sizes = sizes if len(shape_of(inputs_embeds) or ()) == 3 else None
        elif options.get("position_ids") is not None and len(shape_of(input_ids) or ()) == 2:
            sizes = shape_of(input_ids)
        else:
            sizes = None if input_ids is None else self._rows_and_length(input_ids)
        return unknown() if sizes is None or len(more) > 2 else self._results(sizes, options)

    def _is_plain(self):
        return not self._caches and self.config.is_decoder is False

    def _results(self, sizes, options):
        last, config = states(*sizes, self._width), self.config
        fields, front = {"last_hidden_state": last}, [last]
        # Releases differ in whether a pooler that was left out keeps its position.
        certain = self._is_plain() and self._pools is type(self)._pools
        if self._pools is True:
            fields["pooler_output"] = states(sizes[0], self._width)
            front.append(fields["pooler_output"])
        every = flag(config, options, "output_hidden_states")
        if every is True:
            kept = self._untouched() and same(config.num_hidden_layers, self._depth)
            count = self._depth + 1 if kept else new_size(low=1, name="layers")
            fields["hidden_states"] = (
                (last,) * count if is_constant(count) else repeated([(last, count)], "tuple")
            )
            front += [fields["hidden_states"]] if certain else []
        whole = certain and isinstance(every, bool)
        whole = whole and flag(config, options, "output_attentions") is False
        return as_asked(Output(front, whole, **fields), config, options)


@export("transformers.BertPreTrainedModel")
class BertPreTrainedModel(PreTrainedModel):
    config_class = BertConfig


@export("transformers.RobertaPreTrainedModel")
class RobertaPreTrainedModel(PreTrainedModel):
    config_class = RobertaConfig


@export("transformers.DistilBertPreTrainedModel")
class DistilBertPreTrainedModel(PreTrainedModel):
    config_class = DistilBertConfig


@export("transformers.BertModel")
class BertModel(Body):
    config_class, _names = BertConfig, ("embeddings", "encoder", "pooler")
    _pools, _limited, _refused_ranks = True, True, (1, 3, 4)


@export("transformers.RobertaModel")
class RobertaModel(Body):
    """Padding takes no position, so the length alone does not say whether the positions suffice."""

    config_class, _names = RobertaConfig, ("embeddings", "encoder", "pooler")
    _pools, _refused_ranks = True, (1, 3, 4)


@export("transformers.XLMRobertaModel")
class XLMRobertaModel(RobertaModel):
    config_class = XLMRobertaConfig


@export("transformers.DistilBertModel")
class DistilBertModel(Body):
    config_class, _names = DistilBertConfig, ("embeddings", "transformer")
    _limited, _refused_ranks = True, (1,)


@export("transformers.GPT2Model")
class GPT2Model(Body):
    config_class, _names = GPT2Config, ("wte", "wpe", "h", "ln_f")
    _caches = _limited = True

    def _rows_and_length(self, ids):
        return Body._rows_and_length(self, ids) or shape_of(ids)


@export("transformers.LlamaModel")
class LlamaModel(Body):
    config_class, _names = LlamaConfig, ("embed_tokens", "layers", "norm")
    _caches, _refused_ranks = True, (1,)


@export("transformers.T5EncoderModel")
class T5EncoderModel(Body):
    config_class, _names = T5Config, ("shared", "encoder")

    def _rows_and_length(self, ids):
        return (axis_of(ids, 0), axis_of(ids, 1)) if len(shape_of(ids) or (0, 0)) == 2 else None


def _pair(size):
    return (size, size) if is_unknown(size) or not isinstance(size, (tuple, list)) else size


@export("transformers.ViTModel")
class ViTModel(Body):
    config_class, _names = ViTConfig, ("embeddings", "encoder", "layers", "layernorm", "pooler")
    _pools = True

    def __init__(self, config, add_pooling_layer=True, **options):
        Body.__init__(self, config, add_pooling_layer)
        self._picture = [as_size(size) for size in (config.num_channels, *_pair(config.image_size))]
        self._patch = [as_size(size) for size in _pair(config.patch_size)]
        if "pooler_output_size" in vars(config):
            self._pools = unknown()

    def forward(self, pixel_values=None, *more, interpolate_pos_encoding=None, **options):
        if pixel_values is None or more or is_rebuilt(self, self._parts):
            return unknown()
        shape = shape_of(pixel_values) or [axis_of(pixel_values, axis) for axis in range(4)]
        wanted = show(self._picture)
        message = f"this model takes a batch of {wanted}, but the pictures are {show(pixel_values)}"
        if len(shape) != 4:
            fault("rank", message, pixel_values, raises="ValueError")
        require_equal(self._picture[0], shape[1], "conv-channels", message, raises="ValueError")
        if interpolate_pos_encoding is None or interpolate_pos_encoding is False:
            advice = "resize the pictures, or pass interpolate_pos_encoding=True"
            for sizes in zip(self._picture[1:], shape[2:]):
                require_equal(
                    *sizes, "pinned-input-size", message, advice=advice, raises="ValueError"
                )
        patches = (shape[2] // self._patch[0]) * (shape[3] // self._patch[1])
        return self._results((shape[0], patches + 1), options)
