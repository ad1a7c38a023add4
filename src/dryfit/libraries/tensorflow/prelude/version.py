"""The version that TensorFlow reports."""

from dryfit.intrinsics import export, has


def _version():
    if has("tf-version-1-names"):
        return "1.0.1" if has("tf-version-is-earliest") else "1.15.5"
    return "2.3.4" if has("tf-version-is-earliest") else "2.21.0"


VERSION = export("tf.{__version__,VERSION,version.VERSION}")(_version())
