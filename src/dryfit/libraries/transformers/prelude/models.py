"""The models for each task, by type, and the classes that choose among them."""

from dryfit.intrinsics import export, is_unknown, unknown

from dryfit.libraries.transformers.prelude import bodies, configs, heads


class OnBert:
    config_class, _body = configs.BertConfig, bodies.BertModel
    base_model_prefix = "bert"


class OnRoberta:
    config_class, _body = configs.RobertaConfig, bodies.RobertaModel
    base_model_prefix = "roberta"


class OnXLMRoberta:
    config_class, _body = configs.XLMRobertaConfig, bodies.XLMRobertaModel
    base_model_prefix = "roberta"


class OnDistilBert:
    config_class, _body = configs.DistilBertConfig, bodies.DistilBertModel
    base_model_prefix = "distilbert"


class OnGPT2:
    config_class, _body = configs.GPT2Config, bodies.GPT2Model
    base_model_prefix = "transformer"


class OnLlama:
    config_class, _body = configs.LlamaConfig, bodies.LlamaModel
    base_model_prefix = "model"


class OnViT:
    config_class, _body = configs.ViTConfig, bodies.ViTModel
    base_model_prefix = "vit"


@export("transformers.BertForSequenceClassification")
class BertForSequenceClassification(OnBert, heads.Classifier):
    _pooled = True


@export("transformers.BertForTokenClassification")
class BertForTokenClassification(OnBert, heads.Tagger):
    pass


@export("transformers.BertForQuestionAnswering")
class BertForQuestionAnswering(OnBert, heads.SpanFinder):
    pass


@export("transformers.BertForMaskedLM")
class BertForMaskedLM(OnBert, heads.Filler):
    _head_names = ("cls",)


@export("transformers.RobertaForSequenceClassification")
class RobertaForSequenceClassification(OnRoberta, heads.TwoLayerClassifier):
    pass


@export("transformers.RobertaForTokenClassification")
class RobertaForTokenClassification(OnRoberta, heads.Tagger):
    pass


@export("transformers.RobertaForQuestionAnswering")
class RobertaForQuestionAnswering(OnRoberta, heads.SpanFinder):
    pass


@export("transformers.RobertaForMaskedLM")
class RobertaForMaskedLM(OnRoberta, heads.Filler):
    _head_names = ("lm_head",)


@export("transformers.XLMRobertaForSequenceClassification")
class XLMRobertaForSequenceClassification(OnXLMRoberta, heads.TwoLayerClassifier):
    pass


@export("transformers.XLMRobertaForTokenClassification")
class XLMRobertaForTokenClassification(OnXLMRoberta, heads.Tagger):
    pass


@export("transformers.XLMRobertaForQuestionAnswering")
class XLMRobertaForQuestionAnswering(OnXLMRoberta, heads.SpanFinder):
    pass


@export("transformers.XLMRobertaForMaskedLM")
class XLMRobertaForMaskedLM(OnXLMRoberta, heads.Filler):
    _head_names = ("lm_head",)


@export("transformers.DistilBertForSequenceClassification")
class DistilBertForSequenceClassification(OnDistilBert, heads.WideningClassifier):
    pass


@export("transformers.DistilBertForTokenClassification")
class DistilBertForTokenClassification(OnDistilBert, heads.Tagger):
    pass


@export("transformers.DistilBertForQuestionAnswering")
class DistilBertForQuestionAnswering(OnDistilBert, heads.SpanFinder):
    pass


@export("transformers.DistilBertForMaskedLM")
class DistilBertForMaskedLM(OnDistilBert, heads.Filler):
    _head_names = ("vocab_transform", "vocab_projector")


@export("transformers.GPT2LMHeadModel")
class GPT2LMHeadModel(OnGPT2, heads.Predictor):
    pass


@export("transformers.LlamaForCausalLM")
class LlamaForCausalLM(OnLlama, heads.Predictor):
    pass


@export("transformers.ViTForImageClassification")
class ViTForImageClassification(OnViT, heads.PictureClassifier):
    pass


@export("transformers.T5ForConditionalGeneration")
class T5ForConditionalGeneration(heads.Translator):
    config_class = configs.T5Config


class Chooser:
    """`_models` are its classes. For any other type of model, `_task` says what the scores are like."""

    _task = None

    @classmethod
    def _model_for(cls, config):
        if is_unknown(config) or not isinstance(config, configs.Config):
            return None
        return next((model for model in cls._models if model.config_class is type(config)), None)

    @classmethod
    def from_config(cls, config, **options):
        model = cls._model_for(config)
        if model is not None:
            return model(config, **options)
        return unknown() if cls._task is None else heads.AnyHeaded(config, cls._task)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path, *args, config=None, **options):
        name = pretrained_model_name_or_path
        if args or "output_loading_info" in options or "trust_remote_code" in options:
            return unknown()
        if config is None:
            own = {key: options.pop(key) for key in list(options) if key == "add_pooling_layer"}
            own["ignore_mismatched_sizes"] = options.pop("ignore_mismatched_sizes", False)
            config, options = configs.AutoConfig.from_pretrained(name, **options), own
        model = cls._model_for(config)
        if model is not None:
            return model.from_pretrained(name, config=config, **options)
        return cls.from_config(config).eval()


@export("transformers.AutoModel")
class AutoModel(Chooser):
    _models = (
        bodies.BertModel,
        bodies.RobertaModel,
        bodies.XLMRobertaModel,
        bodies.DistilBertModel,
        bodies.GPT2Model,
        bodies.LlamaModel,
        bodies.ViTModel,
    )


@export("transformers.AutoModelForSequenceClassification")
class AutoModelForSequenceClassification(Chooser):
    _models = (
        BertForSequenceClassification,
        RobertaForSequenceClassification,
        XLMRobertaForSequenceClassification,
        DistilBertForSequenceClassification,
    )
    _task = "texts"


@export("transformers.AutoModelForTokenClassification")
class AutoModelForTokenClassification(Chooser):
    _models = (
        BertForTokenClassification,
        RobertaForTokenClassification,
        XLMRobertaForTokenClassification,
        DistilBertForTokenClassification,
    )
    _task = "tokens"


@export("transformers.AutoModelForQuestionAnswering")
class AutoModelForQuestionAnswering(Chooser):
    _models = (
        BertForQuestionAnswering,
        RobertaForQuestionAnswering,
        XLMRobertaForQuestionAnswering,
        DistilBertForQuestionAnswering,
    )


@export("transformers.AutoModelForMaskedLM")
class AutoModelForMaskedLM(Chooser):
    _models = (BertForMaskedLM, RobertaForMaskedLM, XLMRobertaForMaskedLM, DistilBertForMaskedLM)
    _task = "words"


@export("transformers.AutoModelForCausalLM")
class AutoModelForCausalLM(Chooser):
    _models = (GPT2LMHeadModel, LlamaForCausalLM)
    _task = "words"


@export("transformers.AutoModelForSeq2SeqLM")
class AutoModelForSeq2SeqLM(Chooser):
    _models = (T5ForConditionalGeneration,)


@export("transformers.AutoModelForImageClassification")
class AutoModelForImageClassification(Chooser):
    _models = (ViTForImageClassification,)
    _task = "pictures"
