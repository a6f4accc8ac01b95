"""Log play in PettingZoo's tic-tac-toe, fit stand-ins to it, and seat them opposite an agent.

The play is simulated: no real person is behind these rows. It needs `pip install pygame-ce`.
"""

import numpy as np
import polars as pl
from pettingzoo.classic.tictactoe import tictactoe

import likeus
from likeus import rl

CELLS = [f"{y} {x}" for x in ("left", "centre", "right") for y in ("top", "middle", "bottom")]
APPEAL = np.array([4, 1, 4, 1, 40, 1, 4, 1, 4])
GAMES = 100
random = np.random.default_rng(0)


def describe(observation):
    """What a language model would be told, as in rl.distil(game, "openai:MODEL")."""
    own, other = observation["observation"].reshape(9, 2).T
    own, other = (", ".join(np.compress(marks, CELLS)) or "nothing" for marks in (own, other))
    return f"You hold: {own}. The other player holds: {other}. Which cell do you take?"


def play(env, weights, **reset):
    """One game, to its last board. In a study, a person's click takes the place of the draw."""
    env.reset(**reset)
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        free = weights * observation["action_mask"]
        env.step(None if terminated or truncated else random.choice(9, p=free / free.sum()))
    return observation["observation"]


game = rl.from_pettingzoo(
    tictactoe.env,
    "tic-tac-toe",
    actions=CELLS,
    describe=describe,
    instructions="You play tic-tac-toe. Three cells in a line win.",
)

env = rl.wrap(game, {"player_1": "uniform"})
for number in range(GAMES):
    play(env, APPEAL, seed=number, people={"player_2": f"invented-{number // 4}"})
log = env.decisions(source="simulated")
log.write_parquet("tic-tac-toe.parquet")

# `fit` learns from human rows only, so these pass for human here. A real log needs no such step.
people = likeus.fit(log.with_columns(source=pl.lit("human")), "learned")

centres = {"the invented people": log["choice"].eq("middle centre").sum() / GAMES}
for name, opponent in {"their stand-ins": people, "a random player": "uniform"}.items():
    env = rl.wrap(game, {"player_2": opponent})
    boards = [play(env, np.ones(9), seed=number) for number in range(GAMES)]
    centres[name] = np.mean([board[1, 1, 1] for board in boards])
print(f"Simulated: in {GAMES} games with a random agent, how often the centre was taken by")
for name, share in centres.items():
    print(f"  {name}: {share:.2f} (standard error {np.sqrt(share * (1 - share) / GAMES):.2f})")
