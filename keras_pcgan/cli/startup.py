"""The name under which scripts load the back end as the commands do."""

from keras_pcgan.startup import load_backend

__all__ = ["load_backend"]
