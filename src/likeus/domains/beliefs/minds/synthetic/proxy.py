"""Synthetic people as a proxy, so that `simulate` writes their interviews and answers."""

from collections.abc import Callable
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.errors import warn
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.beliefs.minds.synthetic.people import Believer
from likeus.domains.beliefs.minds.synthetic.speech import Speaker, retold_by, sitting, usual_wording
from likeus.domains.beliefs.rules.task import Beliefs
from likeus.domains.beliefs.rules.topic import Topic
from likeus.proxies.llm.model import LanguageModel

SAMPLE_SIZE = 200
"""How many believers' answers make up a prediction."""


class Believers(Proxy):
    kind = "believers"

    def __init__(self, retell: Callable[[str], str] = str) -> None:
        self.retell = retell

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if request.argument is None:
            return cls()
        warn(
            f"Nothing checks that {request.argument} keeps what believers mean when it rewords "
            "them. Read some of the interviews before you test a twin on them."
        )
        return cls(retold_by(LanguageModel(request.argument, request.options)))

    def predict(self, situations: Situations) -> Floats:
        """How believers at large answer. They know nothing of any real person."""
        task, options = _task_of(situations), situations.options
        answers = _sample(task.topic.model_dump_json())[:, _places(situations, task), None]
        counts = 1 + (answers == np.array(options.labels)).sum(axis=0)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def players(self, keys: Keys) -> Players:
        return _BelieverPlayers(self, keys)


class _BelieverPlayers(Players):
    def __init__(self, proxy: Believers, keys: Keys) -> None:
        super().__init__(proxy)
        self._keys, self._retell = keys, proxy.retell
        self._sittings: dict[tuple[int, str], pl.DataFrame] = {}

    def act(self, situations: Situations) -> Answers:
        task = _task_of(situations)
        assert situations.seats is not None
        seats = situations.seats.tolist()
        if new := [seat for seat in seats if (seat, task.topic.name) not in self._sittings]:
            interviewer, wording = task.converse(), usual_wording()
            for seat in new:
                person = Believer.of(int(self._keys[seat]), task.topic)
                rows = sitting(Speaker(person, wording, self._retell), interviewer)
                self._sittings[seat, task.topic.name] = rows.select(
                    "choice", "outcome_text", "trait_interview", true_rule=pl.lit(person.rule)
                )
        rows = pl.concat(self._sittings[seat, task.topic.name] for seat in seats)
        rows = rows[np.arange(len(seats)) * task.items.height + _places(situations, task)]
        return Answers(situations.options.find(rows["choice"]), rows.drop("choice"))


@lru_cache(16)
def _sample(topic_json: str) -> NDArray[np.str_]:
    """Each believer's answer to each question."""
    topic = Topic.model_validate_json(topic_json)
    return np.array(
        [[a.choice for a in Believer.of(key, topic).answers()] for key in range(SAMPLE_SIZE)]
    )


def _task_of(situations: Situations) -> Beliefs:
    task = situations.rulebook.variant(situations.rows.row(0, named=True))
    if not isinstance(task, Beliefs):
        raise NeedsData(f"believers answer the task 'beliefs' only, not '{task.label}'.")
    return task


def _places(situations: Situations, task: Beliefs) -> Ints:
    """Where each row's question stands in the questionnaire."""
    places = {item: place for place, item in enumerate(task.items["item"])}
    if unknown := [item for item in situations.rows["item"] if item not in places]:
        raise NeedsData(
            f"believers were given the topic '{task.topic.name}', which has no item "
            f"'{unknown[0]}'. Name the topic in a study file, and pass --study."
        )
    return np.array([places[item] for item in situations.rows["item"]])
