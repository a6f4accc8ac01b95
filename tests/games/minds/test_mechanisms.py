"""Single minds, set by hand, against what their parameters should make them do."""

import numpy as np
import pytest

from likeus.domains.games.minds.model import GAME_MINDS

DICTATOR = {"task": "dictator", "seen_stakes": 20}
ONCE = {"task": "prisoners-dilemma"}
DILEMMA = ONCE | {"seen_continuation": 0.9}
RESPONDER = {"task": "ultimatum", "role": "responder"}
STAG, GOODS, LATER = {"task": "stag-hunt"}, {"task": "public-goods"}, {"task": "sooner-later"}
REQUEST = {"task": "11-20-request"}
CONTEST = {"task": "all-pay-auction", "seen_stakes": 10, "seen_prize": 10}


def lottery(a, b, **more):
    return {"task": "lottery", "seen_a": str(a), "seen_b": str(b)} | more


def matrix(row, column):
    return {"task": "matrix", "role": "row", "seen_row": str(row), "seen_column": str(column)}


def allocation(partner_was, other_x=20):
    return {"task": "allocation", "seen_partner_was": partner_was, "seen_other_x": other_x}


def after(mine, theirs, game=DILEMMA, **last):
    """Rounds of a dilemma, with c and d for the moves, and then the round that is asked."""
    pays = {"cc": 3, "cd": 0, "dc": 5, "dd": 1}
    rounds = [
        {"round": number, "choice": a, "outcome_other_choice": b, "outcome_payoff": pays[a + b]}
        for number, (a, b) in enumerate(zip(mine, theirs, strict=True), start=1)
    ]
    return [game | {"episode": 1} | row for row in [*rounds, {"round": len(mine) + 1} | last]]


def gave(own, others, **rules):
    game = GOODS | {"seen_rounds": 5} | rules
    told = {"outcome_others_mean": others, "outcome_payoff": 20 - own + (own + 3 * others) / 2}
    return [game | {"round": 1, "choice": own} | told, game | {"round": 2}]


def sanction(item, own, target):
    means = {"punish": "seen_punishment", "reward": "seen_reward"}
    seen = {"own_contribution": own, "target_contribution": target, "others_mean_contribution": 10}
    return GOODS | {"item": item, means[item]: 3} | {f"seen_{k}": v for k, v in seen.items()}


GAINS = lottery([[1, 50]], [[0.5, 100], [0.5, 0]])
LOSSES = lottery([[1, -50]], [[0.5, -100], [0.5, 0]])
# Against a coin both rows pay 4. B has the best case and the worst, and A is what both prefer.
SAFE_OR_BOLD = matrix([[4, 4, 4], [12, 0, 0]], [[4, 4, 4], [0, 1, 1]])
# Column always does best with its last move, the only one against which B pays.
OUTWIT = matrix([[5, 5, 0], [0, 0, 6]], [[0, 0, 5], [0, 0, 5]])
DOMINATED = matrix([[3, 3, 3], [2, 2, 2]], [[0, 1, 2], [2, 1, 0]])
HIGH = [str(amount) for amount in range(11, 21)]

# A parameter, where it shows, and the options that more of it should make likelier.
DIRECTIONS = [
    ("altruism", DICTATOR, HIGH),
    ("guilt", DICTATOR, ["10"]),
    ("envy", RESPONDER | {"seen_offer": 10}, ["reject"]),
    ("compromise", DICTATOR, ["7"]),
    ("pride", RESPONDER | {"seen_offer": 10}, ["reject"]),
    ("charity", DICTATOR, HIGH),
    ("responsibility", DICTATOR, ["10"]),
    ("evenness", DICTATOR, ["10"]),
    ("gratitude", allocation("kind"), ["Y"]),
    ("anger", allocation("unkind"), ["X"]),
    ("obligation", allocation("kind"), ["Y"]),
    ("resentment", allocation("unkind", other_x=200), ["Y"]),
    ("severity", sanction("punish", 10, 10), [str(n) for n in range(1, 11)]),
    ("bounty", sanction("reward", 10, 10), [str(n) for n in range(1, 11)]),
    ("retribution", sanction("punish", 20, 0), ["1"]),
    ("spite", sanction("punish", 0, 20), ["1"]),
    ("desert", sanction("reward", 10, 20), ["1"]),
    ("restraint", sanction("punish", 20, 0), ["0"]),
    ("diffusion", sanction("punish", 20, 0), ["0"]),
    ("team_spirit", STAG, ["stag"]),
    ("efficiency", STAG, ["stag"]),
    ("symmetry", ONCE, ["cooperate"]),
    ("solidarity", STAG, ["stag"]),
    ("duty", GOODS, HIGH),
    ("ambivalence", ONCE, ["cooperate"]),
    ("rivalry", CONTEST, ["7", "8", "9"]),
    ("ruthlessness", CONTEST, ["7", "8", "9"]),
    ("satiation", GAINS, ["A"]),
    ("numbness", LOSSES, ["B"]),
    ("loss_aversion", lottery([[1, 0]], [[0.5, 10], [0.5, -10]]), ["A"]),
    ("hope", lottery([[1, 1]], [[0.01, 100], [0.99, 0]]), ["B"]),
    ("dread", lottery([[1, -1]], [[0.01, -100], [0.99, 0]]), ["A"]),
    ("caution", GAINS, ["A"]),
    ("ambiguity_aversion", GAINS | {"seen_ambiguous": True}, ["A"]),
    ("certainty", GAINS, ["A"]),
    ("gravity", lottery([[1, -3000]], [[0.8, -4000], [0.2, 0]]), ["B"]),
    ("present_bias", LATER, ["sooner"]),
    ("impatience", LATER, ["sooner"]),
    ("depth", OUTWIT, ["B"]),
    ("empathy", OUTWIT, ["B"]),
    ("faith", {"task": "ultimatum", "role": "proposer", "seen_stakes": 10}, ["4", "5"]),
    ("first_step", REQUEST, ["19"]),
    ("second_step", OUTWIT, ["B"]),
    ("maximising", DICTATOR, ["0"]),
    ("equilibrium", OUTWIT, ["B"]),
    ("selection", STAG, ["stag"]),
    ("leadership", STAG, ["stag"]),
    ("regret", SAFE_OR_BOLD, ["B"]),
    ("tallying", SAFE_OR_BOLD, ["A"]),
    ("vigilance", DOMINATED, ["A"]),
    ("optimism", SAFE_OR_BOLD, ["B"]),
    ("prudence", SAFE_OR_BOLD, ["A"]),
    ("ambition", SAFE_OR_BOLD, ["B"]),
    ("safety", SAFE_OR_BOLD, ["A"]),
    ("fairness", SAFE_OR_BOLD, ["A"]),
    ("foresight", DILEMMA, ["cooperate"]),
    ("reputation", DILEMMA, ["cooperate"]),
    ("endgame", after("c", "c", ONCE | {"seen_rounds": 2}), ["defect"]),
    ("sociability", gave(10, 10, seen_chat=True), HIGH),
    ("temper", after("c", "d"), ["defect"]),
    ("lingering", after("cc", "dc"), ["defect"]),
    ("attachment", after("ccc", "ccd"), ["cooperate"]),
    ("carry_over", after("c", "d", episode=2, round=1), ["defect"]),
    ("commitment", after("c", "c"), ["cooperate"]),
    ("habit", after("dc", "cc"), ["cooperate"]),
    ("rhythm", after("dc", "cc"), ["defect"]),
    ("routine", after("ccd", "ccc"), ["cooperate"]),
    ("opening", after("cdd", "ccc", episode=2, round=1), ["cooperate"]),
    ("inertia", gave(15, 5), ["14", "15", "16"]),
    (
        "direction",
        [
            REQUEST | {"seen_rounds": 3, "round": 1, "choice": 20, "outcome_other_choice": 14},
            REQUEST | {"seen_rounds": 3, "round": 2},
        ],
        ["13"],
    ),
    ("reinforcement", after("d", "c"), ["defect"]),
    ("practice", DILEMMA | {"round": 9}, ["defect"]),
    ("conformity", gave(5, 15), ["14", "15", "16"]),
    (
        "wariness",
        [*(gave(15, 5)[0] | {"round": n} for n in range(1, 9)), gave(15, 5)[1] | {"round": 9}],
        ["3", "4", "5"],
    ),
    ("shame", gave(5, 15, seen_punishment=3), ["15", "16"]),
    ("deterrence", gave(5, 15, seen_punishment=3), HIGH),
    (
        "imitation",
        [
            CONTEST | {"seen_rounds": 3, "round": 1, "choice": 2, "outcome_other_choice": 7},
            CONTEST | {"seen_rounds": 3, "round": 2},
        ],
        ["7"],
    ),
    ("roundness", DICTATOR, ["10"]),
    ("fives", DICTATOR, ["5"]),
    ("inaction", DICTATOR, ["0"]),
    ("wholeness", DICTATOR, ["20"]),
    ("halves", DICTATOR, ["10"]),
    ("moderation", DICTATOR, ["9", "11"]),
    ("shading", DICTATOR, ["1", "9"]),
    ("anchoring", {"task": "trust", "role": "trustee", "seen_sent": 7}, ["7"]),
    ("valuation", {"task": "first-price-auction", "seen_value": 37}, ["36", "37"]),
    ("status_quo", GOODS | {"seen_opt_out": True}, ["20"]),
    ("lapse", DICTATOR, HIGH),
    ("adaptation", matrix([[9, 0, 0.3], [0, 9, 0]], [[1, 1, 1], [1, 1, 1]]), ["A"]),
    ("perplexity", lottery([[0.5, 100], [0.5, 0]], [[0.7, 100], [0.3, 0]]), ["A"]),
    ("thoroughness", DICTATOR, ["0"]),
    ("proportion", lottery([[1, 100]], [[1, 101]]), ["A"]),
    ("impulse", sanction("punish", 10, 10), ["10"]),
]
TESTED_APART = {"precision", "learning", "recency"}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rows", "options"), DIRECTIONS, ids=[d[0] for d in DIRECTIONS])
def test_a_mechanism_pulls_the_way_that_it_says(policy, name, rows, options):
    rows = rows if isinstance(rows, list) else [rows]
    without, found = policy(rows), policy(rows, **{name: 0.8})
    assert sum(found[o] for o in options) > 1.01 * sum(without[o] for o in options)


def test_every_mechanism_has_a_test():
    tested = {name for name, *_ in DIRECTIONS} | TESTED_APART
    assert {parameter.name for parameter in GAME_MINDS.parameters} - tested == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "traits", "expected"),
    [
        ({"task": "dictator"}, {}, "0"),
        ({"task": "dictator"}, {"guilt": 1}, "50"),
        ({"task": "dictator"}, {"altruism": 1.5}, "100"),
        # Keeping a share k is worth k - (2k - 1)^2, which peaks at 5/8.
        ({"task": "dictator", "seen_stakes": 80}, {"compromise": 1}, "30"),
        ({"task": "bomb-risk"}, {}, "50"),
        ({"task": "lottery"}, {}, "B"),
        (GOODS, {}, "0"),
        # A point costs 0.5 and brings each of the others 0.5.
        (GOODS, {"altruism": 0.9}, "0"),
        (GOODS, {"altruism": 1.1}, "20"),
        # An offer x is worth x - 1.1(100 - 2x), which turns positive at 34.4.
        (RESPONDER, {"envy": 1.1}, "35"),
        (RESPONDER | {"seen_offer": 34}, {"envy": 1.1}, "reject"),
        (RESPONDER | {"seen_offer": 35}, {"envy": 1.1}, "accept"),
        ({"task": "trust", "role": "trustee", "seen_sent": 50}, {"guilt": 1}, "50"),
        (REQUEST, {}, "19"),
        (ONCE, {"foresight": 5}, "defect"),
        (DILEMMA, {"foresight": 5}, "cooperate"),
        (DILEMMA | {"seen_matching": "stranger"}, {"foresight": 5}, "defect"),
    ],
)
def test_deliberation(policy, row, traits, expected):
    found = policy([row], precision=2000, **traits)
    assert max(found, key=found.get) == expected


def test_a_probability_worked_by_hand(policy):
    # The stakes are 5. Against a coin, cooperating pays 1.5 and defecting 3: a gap of 0.3.
    expected = 0.9 / (1 + np.exp(4 * 0.3)) + 0.1 / 2
    assert policy([ONCE], precision=4, lapse=0.1)["cooperate"] == pytest.approx(expected)


def test_anger_builds_and_fades(policy):
    def cooperates(theirs, **last):
        rows = after("c" * len(theirs), theirs, **last)
        return policy(rows, temper=0.5, lingering=0.2)["cooperate"]

    assert cooperates("dd") < cooperates("cd") < cooperates("dc") < cooperates("cc")
    assert cooperates("dcc") == pytest.approx(cooperates("ccc"))
    assert cooperates("dd", episode=2, round=1) == pytest.approx(policy([DILEMMA])["cooperate"])


def test_a_learner_replies_to_what_was_played_and_a_forgetful_one_to_the_latest(policy):
    def hunts(theirs, **traits):
        game = STAG | {"seen_rounds": 9}
        rows = [
            game | {"round": number, "choice": "hare", "outcome_other_choice": move}
            for number, move in enumerate(theirs, start=1)
        ]
        return policy([*rows, game | {"round": len(rows) + 1}], **traits)["stag"]

    assert hunts(["hare"], learning=2) < hunts(["hare"]) < hunts(["stag"], learning=2)
    assert hunts(["stag"]) == pytest.approx(hunts(["hare"]))
    turned = ["hare", "hare", "stag"]
    assert hunts(turned, learning=2, recency=0.9) > hunts(turned, learning=2, recency=0.1)
