"""The ways in which minds differ, and what is believed of each before any data.

Payoffs are in units of the moment's stakes, so that one mind means the same in every game.
"""

from likeus.core.minds import Parameter

PARAMETERS = (
    # Deliberation: social preferences (Fehr and Schmidt 1999), risk, and reasoning about others.
    Parameter("altruism", 0.0, 0.5, words=("competitive", "generous")),
    Parameter("guilt", -0.5, 1.4, "log", ("content to be ahead", "uneasy about being ahead")),
    Parameter("entitlement", -1.5, 1.5, "logit", ("fair-minded", "self-serving")),
    Parameter("envy", -0.5, 1.4, "log", ("content to be behind", "resentful of being behind")),
    Parameter("compromise", 0.0, 2.0, "logit", ("all or nothing", "one to split the difference")),
    Parameter("obligation", -0.2, 0.9, "log", ("slow to feel indebted", "keen to repay a favour")),
    Parameter("team_spirit", -0.5, 1.2, "log", ("a loner", "a team player")),
    Parameter("caution", 0.1, 0.8, words=("risk-seeking", "risk-averse")),
    Parameter("loss_aversion", -0.7, 1.0, "log", ("calm about losses", "loss-averse")),
    Parameter("depth", -0.2, 0.8, "log", ("unstrategic", "steps ahead of others")),
    Parameter("optimism", 0.5, 2.0, words=("wary", "trusting")),
    Parameter("foresight", -0.5, 1.2, "log", ("short-sighted", "far-sighted")),
    # Emotion.
    Parameter("gratitude", -0.7, 1.0, "log", ("unmoved by kindness", "grateful")),
    Parameter("anger", -1.2, 1.0, "log", ("slow to anger", "quick to anger")),
    Parameter("lingering", 0.0, 1.5, "logit", ("forgiving", "slow to forget")),
    # Memory.
    Parameter("recency", 0.0, 1.5, "logit", ("slow to learn", "swayed by the last round")),
    Parameter("carry_over", -1.0, 1.5, "logit", ("fresh with each partner", "shaped by the last")),
    Parameter("habit", 1.0, 1.5, words=("restless", "habitual")),
    # Round numbers and noise.
    Parameter("roundness", 1.5, 1.5, words=("fond of odd numbers", "fond of round numbers")),
    Parameter("landmarks", 0.7, 1.0, words=("shy of the obvious", "drawn to none, half or all")),
    Parameter("halves", 0.0, 1.0, words=("drawn to extremes", "drawn to the middle")),
    Parameter("inaction", 0.5, 1.5, words=("keen to act", "inclined to do nothing")),
    Parameter("shading", -0.5, 1.5, words=("exact", "fond of 1 and 49")),
    Parameter("precision", 2.6, 1.5, "log", ("noisy", "consistent")),
    Parameter("lapse", -2.5, 1.5, "logit", ("attentive", "prone to random answers")),
)
