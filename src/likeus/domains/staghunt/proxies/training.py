"""A teammate that was trained by reinforcement learning, as a proxy."""

from typing import Any, Self

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.core.proxy import ProxyRequest
from likeus.domains.staghunt.minds.perception import View
from likeus.domains.staghunt.proxies.observation import observation_size, observe
from likeus.domains.staghunt.proxies.policies import Policy, allowed
from likeus.domains.staghunt.rules.world import MOVES, STAY, Ground, Rules
from likeus.proxies.trained.network import Network, softmax


class TrainedPolicy(Policy):
    """It draws its moves as it did in training, where a blocked move meant standing still."""

    kind = "trained"
    scripted = True

    def __init__(self, network: Network) -> None:
        self.network = network

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        raise InputError("Train a teammate with likeus.rl.train, and name the file that it writes.")

    def chances(self, rules: Rules, ground: Ground, view: View) -> Floats:
        if self.network.sizes[0] != observation_size(rules):
            raise InputError("This teammate was trained with another number of hunters and prey.")
        chances = softmax(self.network(observe(rules, ground, view)))
        blocked = chances * (1 - allowed(ground, view))
        chances -= blocked
        chances[:, STAY] += blocked.sum(axis=1)
        return chances

    def state(self) -> dict[str, Any]:
        return {"network": self.network.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        network = Network.restore(state["network"])
        if network.sizes[-1] != len(MOVES):
            raise ValueError("its network does not choose among five moves")
        return cls(network)
