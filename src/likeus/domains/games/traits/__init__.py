"""The types and parameters that the field reports, each by a small classical model.

A model is tried on the declared game's own payoffs, at every choice of the kind that it is about.
"""

from likeus.core.decisions import Decisions
from likeus.core.traits import Evidence
from likeus.domains.games.traits.choices import Choices
from likeus.domains.games.traits.cooperation import cooperation
from likeus.domains.games.traits.levels import levels
from likeus.domains.games.traits.preferences import inequity, risk


def measure(decisions: Decisions) -> list[Evidence]:
    choices = Choices(decisions)
    found = (model(choices) for model in (cooperation, inequity, levels, risk))
    return [evidence for evidence in found if evidence is not None]
