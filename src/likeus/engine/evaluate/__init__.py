"""Putting stand-ins in the place of real people, to score and diagnose them."""
