"""torchaudio: the transforms between waveforms and spectrograms."""

EXCEPTIONS = ("RuntimeError", "ValueError")
INERT = tuple(
    f"torchaudio.{name}" for name in ("__version__", "get_", "info", "list_", "save", "set_")
)
