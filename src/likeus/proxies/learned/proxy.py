"""The `learned` proxy."""

from typing import Any, Self

from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json, proxy_to_json
from likeus.proxies.learned.counts import Counts
from likeus.proxies.learned.priors import has_met, predict_or_nan, simulated_people
from likeus.proxies.learned.training import Booster, train
from likeus.proxies.learned.validation import CrossValidation

FORMAT = 1


class Learned(Proxy):
    """Gradient boosting over what a person sees, who they are, and what they did before.

    It uses nothing shipped. A fitted prior's prediction becomes one more feature.
    """

    kind = "learned"

    def __init__(self, request: ProxyRequest | None = None) -> None:
        self._request = request or ProxyRequest()
        self._priors = [self._request.prior] if self._request.prior else []
        self._fitted: tuple[Booster, Counts] | None = None
        self._summary: list[str] = []

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        for option in ("llm", "stack"):
            if request.options.get(option):
                warn(f"--{option} is for auto, so learned does not use it.")
        return cls(request)

    def fit(self, decisions: Decisions) -> None:
        cv = CrossValidation.of(decisions, self._request.seed)
        if cv.folds < 2 or not cv.batches:
            raise InputError("learned needs at least two answers, and two options to choose from.")
        if has_met(self.has_seen, decisions):
            warn("The prior was fitted on some of these people, so learned does not use it.")
            self._priors = []
        trained = train(
            cv,
            lambda batch: [predict_or_nan(p, batch.situations, hushed=True) for p in self._priors],
            simulated_people(self._request, decisions),
        )
        self._fitted = trained.booster, Counts.fit(cv, trained.chances)
        loss = cv.log_loss(trained.chances, cv.is_kind("next"))
        self._summary = [f"Log loss in cross-validation: {loss:.3f} nats.", *trained.summary()]

    def predict(self, situations: Situations) -> Floats:
        if self._fitted is None:
            raise NeedsData("learned knows nothing until it is fitted. Run `likeus fit` first.")
        booster, counts = self._fitted
        stacked = [predict_or_nan(prior, situations) for prior in self._priors]
        return counts.update(situations, booster.predict(situations, stacked))

    @property
    def calls_model(self) -> bool:
        return any(prior.calls_model for prior in self._priors)

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        return self._request.prior_rosters if self._priors else ()

    def summary(self) -> list[str]:
        return self._summary

    def state(self) -> dict[str, Any]:
        if self._fitted is None:
            raise InputError("learned must be fitted before it is saved.")
        return {
            "format": FORMAT,
            "booster": self._fitted[0].state(),
            "counts": self._fitted[1].state(),
            "priors": [proxy_to_json(prior) for prior in self._priors],
            "summary": self._summary,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its learned proxy was saved by a newer likeus.")
        proxy = cls(request)
        proxy._fitted = Booster.restore(state["booster"]), Counts.restore(state["counts"])
        proxy._priors = [proxy_from_json(prior, request) for prior in state["priors"]]
        proxy._summary = list(map(str, state["summary"]))
        return proxy
