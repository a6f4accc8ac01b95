"""Surveys with no code. A TOML study and a Qualtrics file both describe a `Questionnaire`."""

from likeus.core.questionnaire.items import Item
from likeus.core.questionnaire.task import Questionnaire

__all__ = ["Item", "Questionnaire"]
