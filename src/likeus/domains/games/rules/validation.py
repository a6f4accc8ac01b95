"""The mistakes in a declaration that show in random play, named before anyone sits down."""

from functools import lru_cache

import numpy as np

from likeus.core.errors import nearest
from likeus.domains.games.rules import showing, wording
from likeus.domains.games.rules.form import DecisionPoint, Form, Stage
from likeus.domains.games.rules.mistakes import naming_failures
from likeus.domains.games.rules.random_play import TRIALS, RandomPlay, random_play
from likeus.domains.games.rules.stages import Chance


@lru_cache(maxsize=256)
def validate(form: Form) -> None:
    play = random_play(form)
    with naming_failures(form.game):
        play.form.payoffs(play.rounds)
        _check_delays(play)
        if "payoff" in showing.learned(play.form, play.rounds, np.arange(form.players)):
            raise form.mistake("`disclose` may not replace the payoff.")
        for point in form.points:
            _check_names(play, point)
            _check_row(play, point)
        _check_alike(play)


def _check_alike(play: RandomPlay) -> None:
    """Rows do not record a seat, so players with one role must be in one position."""
    form = play.form
    if any(_may_name_a_player(play, stage) for stage in form.stages):
        return
    for point in (point for point in form.points if not point.stage.aimed and len(point.slots) > 1):
        peers = point.stage.players[point.slots]
        turned, same = play.rounds.copy(), play.rounds.copy()
        for stage in form.stages:
            theirs = np.isin(stage.players, peers)
            if theirs.any() and (stage.aimed or theirs.sum() < len(peers)):
                return
            columns = stage.first + np.flatnonzero(theirs)
            turned[:, columns] = np.roll(turned[:, columns], 1, axis=1)
            same[:, columns] = same[:, columns[:1]]
        if np.isnan(turned).any():
            return
        paid, moved, equal = (form.payoffs(r)[:, peers] for r in (play.rounds, turned, same))
        unfair = ~np.isclose(np.roll(paid, 1, axis=1), moved).all(axis=1)
        # A tie that goes to the first seat upsets only some rounds.
        if unfair.mean() > 0.6 and not np.allclose(equal, equal[:, :1]):
            raise form.mistake(
                "players with one role are paid differently for the same moves. Give each "
                "position its own name in `roles`."
            )


def _may_name_a_player(play: RandomPlay, stage: Stage) -> bool:
    """As a lot does: it has a value for each, and decides who is paid."""
    if not isinstance(stage.rule, Chance) or len(stage.outcomes) != play.form.players:
        return False
    if np.isnan(play.rounds).any():
        return True
    redrawn = play.rounds.copy()
    redrawn[:, stage.columns] = np.roll(redrawn[:, stage.columns], 1, axis=0)
    return not np.allclose(play.form.payoffs(redrawn), play.form.payoffs(play.rounds))


def _check_delays(play: RandomPlay) -> None:
    if (given := play.form.game.delays(play.form.handed(play.rounds))) is None:
        return
    if (days := np.asarray(given, dtype=np.float64)).shape != (TRIALS,):
        raise play.form.mistake(
            "`delays` must give one number of days for each group. For "
            f"{TRIALS} groups it gave the shape {days.shape}."
        )
    if not (np.isfinite(days) & (days >= 0)).all():
        raise play.form.mistake("`delays` must be numbers of days, from 0 up.")


def _check_names(play: RandomPlay, point: DecisionPoint) -> None:
    form, stage, shown = play.form, point.stage, play.shown(point)
    if taken := [name for name in shown if name in type(form.game).model_fields]:
        raise form.mistake(
            f"'{taken[0]}' names both a parameter and something that is seen in play, and "
            f"both would be the column seen_{taken[0]}. Rename one."
        )
    texts = {"question": (stage.move.ask, []), "recap": (stage.move.recap, ["choice"])}
    for kind, (text, more) in texts.items():
        if unseen := [n for n in wording.named_in(text or "") if n not in [*shown, *more]]:
            raise form.mistake(
                f"the {kind} of '{stage.name}' has {{{unseen[0]}}}, which its mover does not "
                f"see. {nearest(unseen[0], [*shown, *more])}"
            )
    twins = [s.stage for s in form.points if (s.role, s.item) == (point.role, point.item)]
    if point.item is not None and len(set(twins)) > 1:
        raise form.mistake(f"two moves have the item '{point.item}'.")


def _check_row(play: RandomPlay, point: DecisionPoint) -> None:
    """A table's options come from the method `options`, and those in play from the stages."""
    form, stage = play.form, point.stage
    seen = {name: next(iter(values)) for name, values in play.views[point].items()}
    if form.game.short or np.isnan(play.rounds[:, point.column]).all():
        return
    row = {"role": point.role, "item": point.item} | {f"seen_{k}": v for k, v in seen.items()}
    row |= {"seen_target": point.target + 1} if stage.aimed else {}
    if form.game.options(row) != (declared := stage.options(point.role, seen)):
        raise form.mistake(
            f"the method `options` disagrees with the stage '{stage.name}', which offers "
            f"{declared}. A game with `stages` states its options there."
        )
