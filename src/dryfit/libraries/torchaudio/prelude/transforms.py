"""The modules of `torchaudio.transforms`."""

import torch
from dryfit.intrinsics import as_size, below, export, fault, is_unknown, noted
from torch import nn
from torchaudio.functional import resample
from torchaudio.internal import framed, rescaled


class Transform(nn.Module):
    def __init__(self, *args, **options):
        self._state_is_hooked = True  # its windows and filters are buffers


@export("torchaudio.transforms.Spectrogram")
class Spectrogram(Transform):
    def __init__(
        self, n_fft=400, win_length=None, hop_length=None, pad=0, window_fn=None, power=2.0,
        normalized=False, wkwargs=None, center=True, pad_mode="reflect", onesided=True,
        return_complex=None,
    ):  # fmt: skip
        Transform.__init__(self)
        self.n_fft, self.pad, self.center, self.pad_mode = as_size(n_fft), pad, center, pad_mode
        self.win_length = self.n_fft if win_length is None else as_size(win_length)
        self.hop_length = self.win_length // 2 if hop_length is None else hop_length
        self.onesided = onesided

    def forward(self, waveform):
        bins = self.n_fft // 2 + 1 if self.onesided else self.n_fft
        if below(self.n_fft, self.win_length):
            message = f"a window of {self.win_length} does not fit into n_fft={self.n_fft}"
            fault("window-size", message, self.win_length, self.n_fft, raises="RuntimeError")
        settings = self.n_fft, self.hop_length, self.pad, self.center, self.pad_mode
        return framed(waveform, bins, *settings)


@export("torchaudio.transforms.MelScale")
class MelScale(Transform):
    def __init__(self, n_mels=None, sample_rate=16000, f_min=0.0, f_max=None, n_stft=201, *r, **o):
        Transform.__init__(self)
        self.n_mels = noted(128, "n_mels is 128 by default") if n_mels is None else n_mels
        self._frequencies = n_stft

    def forward(self, specgram):
        return rescaled(specgram, self._frequencies, self.n_mels)


@export("torchaudio.transforms.MelSpectrogram")
class MelSpectrogram(Transform):
    def __init__(
        self, sample_rate=16000, n_fft=400, win_length=None, hop_length=None, f_min=0.0, f_max=None,
        pad=0, n_mels=None, window_fn=None, power=2.0, normalized=False, wkwargs=None, center=True,
        pad_mode="reflect", onesided=None, norm=None, mel_scale="htk",
    ):  # fmt: skip
        Transform.__init__(self)
        self.spectrogram = Spectrogram(
            n_fft, win_length, hop_length, pad, center=center, pad_mode=pad_mode
        )
        self.mel_scale = MelScale(n_mels, n_stft=self.spectrogram.n_fft // 2 + 1)
        self.sample_rate, self.n_fft, self.n_mels = sample_rate, n_fft, self.mel_scale.n_mels
        self.hop_length = self.spectrogram.hop_length

    def forward(self, waveform):
        return self.mel_scale(self.spectrogram(waveform))


@export("torchaudio.transforms.MFCC")
class MFCC(Transform):
    def __init__(
        self,
        sample_rate=16000,
        n_mfcc=None,
        dct_type=2,
        norm="ortho",
        log_mels=False,
        melkwargs=None,
    ):
        Transform.__init__(self)
        self.n_mfcc = noted(40, "n_mfcc is 40 by default") if n_mfcc is None else n_mfcc
        given = melkwargs if is_unknown(melkwargs) else melkwargs or {}
        self.MelSpectrogram = MelSpectrogram(sample_rate, **given)
        bands = self.MelSpectrogram.n_mels
        if below(bands, self.n_mfcc):
            message = f"{self.n_mfcc} coefficients cannot be made from {bands} mel bands"
            fault("invalid-size", message, self.n_mfcc, bands, raises="ValueError")

    def forward(self, waveform):
        return rescaled(self.MelSpectrogram(waveform), self.MelSpectrogram.n_mels, self.n_mfcc)


@export("torchaudio.transforms.Resample")
class Resample(Transform):
    def __init__(self, orig_freq=16000, new_freq=16000, *args, **options):
        Transform.__init__(self)
        self.orig_freq, self.new_freq = orig_freq, new_freq

    def forward(self, waveform):
        return resample(waveform, self.orig_freq, self.new_freq)


@export(
    "torchaudio.transforms.{AmplitudeToDB,ComputeDeltas,Fade,FrequencyMasking,Preemphasis}",
    "torchaudio.transforms.{PitchShift,SpecAugment,TimeMasking,Vol}",
)
class KeepingShape(Transform):
    def forward(self, signal, *args, **options):
        return torch.zeros_like(signal)
