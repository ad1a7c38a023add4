"""The layers that a task puts on a body, and the losses that they compute from labels."""

from dryfit.intrinsics import (
    as_size,
    axis_of,
    differ,
    dtype_of,
    fault,
    is_unknown,
    new_size,
    require_equal,
    same,
    shape_of,
    show,
    tensor,
    unknown,
)
from torch import nn
from torch.nn import functional as F
from transformers.internal import is_rebuilt, trained_labels

from dryfit.libraries.transformers.prelude.base import Output, PreTrainedModel, as_asked, flag
from dryfit.libraries.transformers.prelude.bodies import states

EXTRAS = ("hidden_states", "attentions")


def _number():
    return states()


def _one_label_each(logits, labels, classes, what):
    """The cross-entropy of flattened scores and labels."""
    if shape_of(logits) is not None and shape_of(labels) is not None:
        message = f"the model scores {classes} labels, but its head gives {show(logits)}"
        if differ(logits.shape[-1], classes):
            advice = "set the model's num_labels too, or load it with num_labels"
            if differ(logits.numel(), labels.numel() * classes):
                fault("loss-target", message, logits.shape[-1], classes, advice=advice)
            return _number()
        message = f"the scores {show(logits)} need one label for each {what}, not {show(labels)}"
        count = logits.shape[:-1].numel()
        require_equal(count, labels.numel(), "loss-target", message, labels, raises="ValueError")
        F.cross_entropy(logits.flatten(0, -2), labels.flatten())
    return _number()


def _class_loss(logits, labels, classes, problem):
    """Unless the problem is named, the number of labels and their dtype choose the loss."""
    dtype = dtype_of(labels)
    if problem is None and same(classes, 1):
        problem = "regression"
    elif problem is None and dtype is not None and differ(classes, 1):
        whole = dtype in ("int64", "int32")
        problem = "single_label_classification" if whole else "multi_label_classification"
    if is_unknown(problem) or shape_of(labels) is None or shape_of(logits) is None:
        return _number()
    if problem == "single_label_classification":
        return _one_label_each(logits, labels, classes, "row")
    if problem == "multi_label_classification":
        F.binary_cross_entropy_with_logits(logits, labels)
    elif problem == "regression":
        single = same(classes, 1)
        F.mse_loss(*(side.squeeze() if single else side for side in (logits, labels)))
    return _number()


class Headed(PreTrainedModel):
    """`_body` is the class of its body, which it holds as `base_model_prefix`."""

    _pooled = False

    def __init__(self, config, *args, **options):
        PreTrainedModel.__init__(self, config)
        self.num_labels = as_size(config.num_labels)
        setattr(self, self.base_model_prefix, self._body(config, self._pooled))
        self._add_head(as_size(config.hidden_size))

    @property
    def base_model(self):
        return getattr(self, self.base_model_prefix)

    def forward(self, *args, labels=None, **options):
        if len(args) > 3:
            return unknown()
        inner = self.base_model(*args, **{**options, "return_dict": True})
        if is_unknown(inner) or not isinstance(inner, Output):
            return unknown()
        logits = self._scores(inner, options)
        loss = None if labels is None else self._loss(logits, labels)
        extras = [flag(self.config, options, f"output_{name}") for name in EXTRAS]
        whole = self.base_model._is_plain() and all(extra is False for extra in extras)
        output = scored(logits, labels, loss, whole)
        output.hidden_states = inner.hidden_states
        return as_asked(output, self.config, options)


def scored(logits, labels, loss, whole):
    """Labels that are unknown may be `None`, and then the scores come first."""
    if labels is None:
        return Output([logits], whole, logits=logits, loss=None)
    if is_unknown(labels):
        return Output([], False, logits=logits, loss=loss)
    return Output([loss, logits], whole, logits=logits, loss=loss)


class Classifier(Headed):
    def _add_head(self, width):
        self.classifier = nn.Linear(width, self.num_labels)

    def _scores(self, inner, options):
        first = inner.pooler_output if self._pooled else inner.last_hidden_state[:, 0]
        return self.classifier(first)

    def _loss(self, logits, labels):
        return _class_loss(logits, labels, self.num_labels, self.config.problem_type)

    def _require_weights_to_fit(self, name):
        trained = trained_labels(name)
        if differ(trained, self.num_labels) and differ(self.num_labels, 0):
            message = (
                f"the checkpoint's classifier has {trained} labels, the model's {self.num_labels}"
            )
            advice = "pass ignore_mismatched_sizes=True to train a new classifier"
            fault(
                "checkpoint-shape",
                message,
                self.num_labels,
                trained,
                advice=advice,
                raises="RuntimeError",
            )


class TwoLayerHead(nn.Module):
    """RoBERTa's, which picks the first token itself."""

    def __init__(self, width, labels):
        self.dense, self.out_proj = nn.Linear(width, width), nn.Linear(width, labels)

    def forward(self, features, **options):
        return self.out_proj(self.dense(features[:, 0, :]))


class TwoLayerClassifier(Classifier):
    def _add_head(self, width):
        self.classifier = TwoLayerHead(width, self.num_labels)

    def _scores(self, inner, options):
        return self.classifier(inner.last_hidden_state)


class WideningClassifier(Classifier):
    """DistilBERT's, which has a layer of its own in place of a pooler."""

    def _add_head(self, width):
        self.pre_classifier = nn.Linear(width, width)
        self.classifier = nn.Linear(width, self.num_labels)

    def _scores(self, inner, options):
        return self.classifier(self.pre_classifier(inner.last_hidden_state[:, 0]))


class PictureClassifier(Classifier):
    def _add_head(self, width):
        blank = same(self.num_labels, 0)
        self.classifier = nn.Identity() if blank else nn.Linear(width, self.num_labels)

    def _loss(self, logits, labels):
        """Releases differ in whether they read the model's number of labels or its settings'."""
        agreed = same(self.num_labels, self.config.num_labels)
        return Classifier._loss(self, logits, labels) if agreed else _number()


class Tagger(Classifier):
    def _scores(self, inner, options):
        return self.classifier(inner.last_hidden_state)

    def _loss(self, logits, labels):
        return _one_label_each(logits, labels, self.num_labels, "token")


class SpanFinder(Headed):
    def _add_head(self, width):
        self.qa_outputs = nn.Linear(width, self.num_labels)

    def forward(self, *args, start_positions=None, end_positions=None, **options):
        inner = self.base_model(*args, **{**options, "return_dict": True})
        if len(args) > 3 or is_unknown(inner) or not isinstance(inner, Output):
            return unknown()
        ends = self.qa_outputs(inner.last_hidden_state).select(-1, 0)
        taught = start_positions is not None and end_positions is not None
        front = [_number(), ends, ends] if taught else [ends, ends]
        front = [] if is_unknown(start_positions) or is_unknown(end_positions) else front
        fields = {"start_logits": ends, "end_logits": ends, "loss": _number() if taught else None}
        return as_asked(Output(front, False, **fields), self.config, options)


def generated(self, inputs=None, *more, num_return_sequences=1, **options):
    """The length depends on what is written."""
    ids = options.get("input_ids") if inputs is None else inputs
    special = "return_dict_in_generate" in options or "generation_config" in options
    if more or special or ids is None or len(shape_of(ids) or (0, 0)) != 2 or self._configured:
        return unknown()
    rows = axis_of(ids, 0) * as_size(num_return_sequences)
    return tensor((rows, new_size("data", 1, name="tokens")), "int64", "torch.Tensor")


class Writing:
    """Once a program reaches for the settings of generation, it may have changed what that gives."""

    _configured = False
    generate = generated

    @property
    def generation_config(self):
        self._configured = True
        return unknown()

    @generation_config.setter
    def generation_config(self, settings):
        self._configured = True


def _shortened(options):
    return any(name in options for name in ("logits_to_keep", "num_logits_to_keep"))


class Predictor(Writing, Headed):
    """A model that scores the next token."""

    def _add_head(self, width):
        self.lm_head = nn.Linear(width, self.config.vocab_size, bias=False)

    def _take_vocabulary(self, size):
        self.lm_head = nn.Linear(self.lm_head.in_features, size, bias=False)

    def set_output_embeddings(self, new_embeddings):
        self.lm_head = new_embeddings

    def _scores(self, inner, options):
        return unknown() if _shortened(options) else self.lm_head(inner.last_hidden_state)

    def _loss(self, logits, labels):
        shapes = shape_of(logits), shape_of(labels)
        if len(shapes[0] or ()) != 3 or len(shapes[1] or ()) != 2:
            return _number()
        return _one_label_each(logits, labels, shapes[0][-1], "token")


class Filler(Headed):
    """A model that scores masked tokens. `_head_names` are the parts that do so."""

    def _add_head(self, width):
        self._parts = tuple((name, unknown()) for name in self._head_names)
        vars(self).update(dict(self._parts))
        self._vocabulary = as_size(self.config.vocab_size)

    def _take_vocabulary(self, size):
        self._vocabulary = size

    def _scores(self, inner, options):
        sizes = shape_of(inner.last_hidden_state)
        rebuilt = sizes is None or is_rebuilt(self, self._parts)
        return unknown() if rebuilt else states(*sizes[:-1], self._vocabulary)

    def _loss(self, logits, labels):
        return _one_label_each(logits, labels, self._vocabulary, "token")


class Translator(Writing, PreTrainedModel):
    """An encoder and a decoder. There is a row of scores for each token that the decoder is given."""

    _take_vocabulary = Predictor._take_vocabulary
    set_output_embeddings = Predictor.set_output_embeddings

    def __init__(self, config, *args, **options):
        PreTrainedModel.__init__(self, config)
        self._width = as_size(config.hidden_size)
        self.lm_head = nn.Linear(self._width, config.vocab_size, bias=False)

    def forward(self, input_ids=None, *more, decoder_input_ids=None, labels=None, **options):
        given = labels if decoder_input_ids is None else decoder_input_ids
        plain = len(more) <= 1 and "past_key_values" not in options
        if not plain or given is None or len(shape_of(given) or (0, 0)) != 2:
            return unknown()
        logits = self.lm_head(states(axis_of(given, 0), axis_of(given, 1), self._width))
        loss = None if labels is None else Predictor._loss(self, logits, labels)
        return as_asked(scored(logits, labels, loss, False), self.config, options)


class AnyHeaded(Writing, PreTrainedModel):
    """A model of a type that is not known. Every type's scores have the form that its task sets."""

    _opened = False

    def __init__(self, config, task):
        PreTrainedModel.__init__(self, config)
        self._task, self._labels = task, as_size(config.num_labels)
        self._vocabulary = new_size(low=1, name="vocabulary")

    def __getattr__(self, name):
        self._opened = self._opened or name not in ("device", "dtype", "name_or_path")
        return unknown()

    def __setattr__(self, name, value):
        object.__setattr__(self, name, value)
        if name[0] != "_" and name not in ("config", "training"):
            self._opened = True

    def _take_vocabulary(self, size):
        self._vocabulary = new_size(low=1, name="vocabulary")

    def forward(self, input_ids=None, *more, labels=None, **options):
        ids = options.get("pixel_values") if input_ids is None else input_ids
        rank = 4 if self._task == "pictures" else 2
        if self._opened or ids is None or len(more) > 1 or len(shape_of(ids) or [0] * rank) != rank:
            return unknown()
        if self._task in ("texts", "pictures"):
            logits = states(axis_of(ids, 0), self._labels)
        elif _shortened(options) or "pixel_values" in options:
            return unknown()
        else:
            width = self._labels if self._task == "tokens" else self._vocabulary
            logits = states(axis_of(ids, 0), axis_of(ids, 1), width)
        loss = None if labels is None else _number()
        return as_asked(scored(logits, labels, loss, False), self.config, options)
