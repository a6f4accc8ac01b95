"""Moved to `likeus.text.encoders`."""

from likeus.text.encoders import MEANING, SPELLING, Encoder, encoder

__all__ = ["MEANING", "SPELLING", "Encoder", "encoder"]
