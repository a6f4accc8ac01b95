"""Checks that any proxy should pass, for those who write their own."""

from likeus.testing._checks import check_proxy

__all__ = ["check_proxy"]
