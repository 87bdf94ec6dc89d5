"""Guides are maps that say what is likely, where known cells say what is certain."""

from keras_pcgan.base.guide import Guide, Target
from keras_pcgan.guides.rows import GUIDES, Auxiliary, Probability, Trend

__all__ = ["GUIDES", "Auxiliary", "Guide", "Probability", "Target", "Trend"]
