"""`choice.play`, for minds and intents that are held in plain arrays."""

from typing import Any

import numpy as np

from likeus.domains.staghunt.minds import choice

_ONE_MIND = choice.in_blocks(np.zeros((1, len(choice.PARAMETERS))), 1).dtype


class Scratch:
    @staticmethod
    def of(goals: int) -> choice.Records:
        return choice.workspace(1)


def play(
    rules: Any, ground: Any, view: Any, keys: Any, minds: Any, intents: Any, *rest: Any
) -> None:
    records = minds.reshape(-1).view(_ONE_MIND)
    choice.play(rules, ground, view, keys, records, intents.reshape(*intents.shape, 1), *rest)
