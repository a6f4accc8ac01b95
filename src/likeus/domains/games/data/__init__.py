"""Human play of the games."""

from likeus.core.registry import Registry

_DATA_SETS = {
    "moblab-joint": (
        "moblab_joint:MOBLAB_JOINT",
        "82,057 classroom answers in seven roles, and GPT-4o's. "
        "Parts: training, held-out, bomb-rounds, personas",
    ),
    "moblab-chatgpt": (
        "moblab_chatgpt:MOBLAB_CHATGPT",
        "GPT-3.5 and GPT-4 in six games, and people in two. Parts: all-rounds, occupations",
    ),
    "repeated-pd": (
        "repeated_pd:REPEATED_PD",
        "650 people in the repeated prisoner's dilemma. Parts: DF2011, FRD2012",
    ),
    "pd-30-designs": (
        "pd_designs:PD_DESIGNS",
        "168,386 moves in the repeated prisoner's dilemma, under 30 designs",
    ),
    "humans-vs-gpt4-2x2": (
        "gpt4_opponents:GPT4_OPPONENTS",
        "195 people in two repeated games against GPT-4. Part: models",
    ),
    "social-preferences": (
        "social_preferences:SOCIAL_PREFERENCES",
        "174 people who chose between 117 allocations, twice. Parts: trust, reward-punishment",
    ),
    "choices13k": ("choices13k:CHOICES13K", "Rates of choice between 13,006 pairs of lotteries"),
}


def register(registry: Registry) -> None:
    for name, (target, summary) in _DATA_SETS.items():
        registry.data.add(name, f"{__name__}.{target}", summary)
    registry.norms.add("games", f"{__name__}.norms:norms", "First answers in eight games")
