"""Qualtrics' survey files, read as the keys of a questionnaire."""

from likeus.files.qsf.flow import SUFFIX, QualtricsSurvey, read_qsf

__all__ = ["SUFFIX", "QualtricsSurvey", "read_qsf"]
