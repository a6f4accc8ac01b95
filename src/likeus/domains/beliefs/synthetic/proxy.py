"""Synthetic people as a proxy, so that `simulate` writes their interviews and answers."""

from collections.abc import Callable
from typing import Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Keys
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.beliefs.synthetic.people import Believer
from likeus.domains.beliefs.synthetic.speech import Speaker, retold_by, sitting, usual_wording
from likeus.domains.beliefs.task import Beliefs
from likeus.proxies.llm.model import LanguageModel

_ONLY_SIMULATES = "believers are made up, so they predict nobody. Use: likeus simulate beliefs"


class Believers(Proxy):
    kind = "believers"

    def __init__(self, retell: Callable[[str], str] = str) -> None:
        self.retell = retell

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if request.argument is None:
            return cls()
        return cls(retold_by(LanguageModel(request.argument, request.options)))

    def predict(self, situations: Situations) -> Floats:
        raise NeedsData(_ONLY_SIMULATES)

    def players(self, keys: Keys) -> Players:
        return _Sitters(self, keys)


class _Sitters(Players):
    def __init__(self, proxy: Believers, keys: Keys) -> None:
        super().__init__(proxy)
        self._keys, self._retell = keys, proxy.retell
        self._sittings: dict[tuple[int, str], pl.DataFrame] = {}

    def act(self, situations: Situations) -> Answers:
        task = situations.rulebook.variant(situations.rows.row(0, named=True))
        if not isinstance(task, Beliefs):
            raise NeedsData(_ONLY_SIMULATES)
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
        places = {item: place for place, item in enumerate(task.items["item"])}
        wanted = np.array([places[item] for item in situations.rows["item"]])
        rows = pl.concat(self._sittings[seat, task.topic.name] for seat in seats)
        rows = rows[np.arange(len(seats)) * len(places) + wanted]
        return Answers(situations.options.find(rows["choice"]), rows.drop("choice"))
