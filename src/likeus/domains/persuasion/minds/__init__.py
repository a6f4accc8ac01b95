"""Minds that read reviews."""
