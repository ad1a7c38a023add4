"""The shapes of spectrograms and of resampled signals. Time is the last axis."""

from __future__ import annotations

import math
import struct

from dryfit.libraries.registry import op
from dryfit.libraries.torch.nn_arguments import last_axes, with_last_axes
from dryfit.shapes.checks import Mismatch, require_equal, show
from dryfit.sizes import Size, at_most, below, settled
from dryfit.values import Tensor, Value


@op("torchaudio.internal.framed")
def framed(
    waveform: Tensor, bins: Size, n_fft: Size, hop: Size, pad: Size, center: bool, mode: Value
) -> Tensor:
    samples = last_axes(waveform, 1, "a waveform")[0] + 2 * pad
    margin = n_fft // 2 if center else 0
    reflects = center and mode == "reflect"
    if (reflects and at_most(samples, margin)) or below(samples + 2 * margin, n_fft):
        message = f"{show(waveform.shape)} has too few samples for a window of {n_fft}"
        advice = "put time on the last axis, pad the waveform, or lower n_fft"
        raise Mismatch("window-size", message, n_fft, samples, advice=advice)
    frames = (samples + 2 * margin - n_fft) // hop + 1
    result = with_last_axes(waveform, 1, (bins, frames))
    result.dtype = None  # without a power, it is complex
    return result


@op("torchaudio.internal.rescaled")
def rescaled(specgram: Tensor, taken: Size, bins: Size) -> Tensor:
    given, frames = last_axes(specgram, 2, "a spectrogram")

    def fault(a: Size, b: Size) -> Mismatch:
        message = f"the mel scale takes {a} frequencies, but {show(specgram.shape)} has {b}"
        return Mismatch("layer-input", message, a, b, advice="n_stft must be n_fft // 2 + 1")

    require_equal(taken, given, fault)
    return with_last_axes(specgram, 2, (bins, frames))


@op("torchaudio.functional.resample")
def resample(
    waveform: Tensor, orig_freq: Size, new_freq: Size, *rest: Value, **how: Value
) -> Tensor:
    (samples,) = last_axes(waveform, 1, "a waveform")
    scaled, rate = settled(samples * new_freq), settled(orig_freq)
    length = -(-scaled // rate)
    if isinstance(scaled, int) and isinstance(rate, int) and below(length, 2**24):
        # The library rounds up a quotient of single precision.
        (quotient,) = struct.unpack("f", struct.pack("f", scaled / rate))
        length -= length - math.ceil(quotient)  # which keeps its origin
    return with_last_axes(waveform, 1, (length,))
