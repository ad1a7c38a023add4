"""Multi-head attention and the transformer's layers."""

from copy import deepcopy

from dryfit.intrinsics import as_size, export, tensor
from torch.nn.internal import attend, require_multiple, weight_if

from dryfit.libraries.torch.prelude.nn_activations import Dropout
from dryfit.libraries.torch.prelude.nn_convolutions import LayerNorm
from dryfit.libraries.torch.prelude.nn_layers import Linear
from dryfit.libraries.torch.prelude.nn_module import Module, ModuleList


@export("torch.nn.MultiheadAttention")
class MultiheadAttention(Module):
    forward = attend

    def __init__(
        self,
        embed_dim,
        num_heads,
        dropout=0.0,
        bias=True,
        add_bias_kv=False,
        add_zero_attn=False,
        kdim=None,
        vdim=None,
        batch_first=False,
        device=None,
        dtype=None,
    ):
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.batch_first, self.dropout = batch_first, dropout
        self._extra_keys = (1 if add_bias_kv else 0) + (1 if add_zero_attn else 0)
        require_multiple(embed_dim, num_heads, "the attention's width", "its heads", "split-size")
        apart = self.kdim != embed_dim or self.vdim != embed_dim if kdim or vdim else False
        self.q_proj_weight = weight_if(apart, embed_dim, embed_dim)
        self.k_proj_weight = weight_if(apart, embed_dim, self.kdim)
        self.v_proj_weight = weight_if(apart, embed_dim, self.vdim)
        self.in_proj_weight = weight_if(not apart, 3 * embed_dim, embed_dim)
        self.in_proj_bias = weight_if(bias, 3 * embed_dim)
        self.bias_k = weight_if(add_bias_kv, 1, 1, embed_dim)
        self.bias_v = weight_if(add_bias_kv, 1, 1, embed_dim)
        self.out_proj = Linear(embed_dim, embed_dim, bias)


class TransformerLayer(Module):
    _crosses = False

    def __init__(
        self,
        d_model,
        nhead,
        dim_feedforward=2048,
        dropout=0.1,
        activation=None,
        layer_norm_eps=1e-5,
        batch_first=False,
        norm_first=False,
        bias=True,
        device=None,
        dtype=None,
    ):
        self.self_attn = MultiheadAttention(d_model, nhead, bias=bias, batch_first=batch_first)
        if self._crosses:
            self.multihead_attn = deepcopy(self.self_attn)
        self.linear1 = Linear(d_model, dim_feedforward, bias)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias)
        self.norm_first = norm_first
        width = (as_size(d_model),)
        self.norm1, self.norm2 = LayerNorm(width, bias=bias), LayerNorm(width, bias=bias)
        if self._crosses:
            self.norm3 = LayerNorm(width, bias=bias)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        if self._crosses:
            self.dropout3 = Dropout(dropout)
        if activation is not None and not isinstance(activation, str):
            self.activation = activation


def attended(layer, query, source, mask, padding, is_causal):
    return layer(query, source, source, padding, False, mask, is_causal=is_causal or False)[0]


@export("torch.nn.TransformerEncoderLayer")
class TransformerEncoderLayer(TransformerLayer):
    def forward(self, src, src_mask=None, src_key_padding_mask=None, is_causal=False):
        return attended(self.self_attn, src, src, src_mask, src_key_padding_mask, is_causal)


@export("torch.nn.TransformerDecoderLayer")
class TransformerDecoderLayer(TransformerLayer):
    _crosses = True

    def forward(
        self,
        tgt,
        memory,
        tgt_mask=None,
        memory_mask=None,
        tgt_key_padding_mask=None,
        memory_key_padding_mask=None,
        tgt_is_causal=False,
        memory_is_causal=False,
    ):
        tgt = attended(self.self_attn, tgt, tgt, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        masks = (memory_mask, memory_key_padding_mask, memory_is_causal)
        return attended(self.multihead_attn, tgt, memory, *masks)


class Stack(Module):
    def _fill(self, layer, num_layers, norm):
        self.layers = ModuleList([deepcopy(layer) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def _normalized(self, output):
        return output if self.norm is None else self.norm(output)


@export("torch.nn.TransformerEncoder")
class TransformerEncoder(Stack):
    def __init__(
        self, encoder_layer, num_layers, norm=None, enable_nested_tensor=True, mask_check=True
    ):
        self._fill(encoder_layer, num_layers, norm)

    def forward(self, src, mask=None, src_key_padding_mask=None, is_causal=None):
        for layer in self.layers:
            src = layer(
                src, src_mask=mask, is_causal=is_causal, src_key_padding_mask=src_key_padding_mask
            )
        return self._normalized(src)


@export("torch.nn.TransformerDecoder")
class TransformerDecoder(Stack):
    def __init__(self, decoder_layer, num_layers, norm=None):
        self._fill(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt,
        memory,
        tgt_mask=None,
        memory_mask=None,
        tgt_key_padding_mask=None,
        memory_key_padding_mask=None,
        tgt_is_causal=None,
        memory_is_causal=False,
    ):
        masks = {
            "tgt_mask": tgt_mask,
            "memory_mask": memory_mask,
            "tgt_key_padding_mask": tgt_key_padding_mask,
            "memory_key_padding_mask": memory_key_padding_mask,
        }
        for layer in self.layers:
            tgt = layer(
                tgt, memory, tgt_is_causal=tgt_is_causal, memory_is_causal=memory_is_causal, **masks
            )
        return self._normalized(tgt)


@export("torch.nn.Transformer")
class Transformer(Module):
    def __init__(
        self,
        d_model=512,
        nhead=8,
        num_encoder_layers=6,
        num_decoder_layers=6,
        dim_feedforward=2048,
        dropout=0.1,
        activation=None,
        custom_encoder=None,
        custom_decoder=None,
        layer_norm_eps=1e-5,
        batch_first=False,
        norm_first=False,
        bias=True,
        device=None,
        dtype=None,
    ):
        options = (
            d_model,
            nhead,
            dim_feedforward,
            dropout,
            activation,
            layer_norm_eps,
            batch_first,
            norm_first,
            bias,
        )
        self.encoder, self.decoder, width = custom_encoder, custom_decoder, (as_size(d_model),)
        if custom_encoder is None:
            layer = TransformerEncoderLayer(*options)
            self.encoder = TransformerEncoder(
                layer, num_encoder_layers, LayerNorm(width, bias=bias)
            )
        if custom_decoder is None:
            layer = TransformerDecoderLayer(*options)
            self.decoder = TransformerDecoder(
                layer, num_decoder_layers, LayerNorm(width, bias=bias)
            )
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

    def forward(
        self,
        src,
        tgt,
        src_mask=None,
        tgt_mask=None,
        memory_mask=None,
        src_key_padding_mask=None,
        tgt_key_padding_mask=None,
        memory_key_padding_mask=None,
        src_is_causal=None,
        tgt_is_causal=None,
        memory_is_causal=False,
    ):
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    @staticmethod
    def generate_square_subsequent_mask(sz, device=None, dtype=None):
        return tensor((as_size(sz), as_size(sz)), "float32", "torch.Tensor")
