import pickle

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError
from likeus.core.proxy import NeedsData
from likeus.engine.evaluate.scoring import Method, evaluate


class Echo(likeus.Proxy):
    """Nearly always repeats the last answer, and starts with the first option."""

    def predict(self, situations):
        past = situations.past
        last = past.latest(pl.DataFrame({"answer": past.history.answers}))["answer"].fill_null(0)
        chances = np.full((len(situations), len(situations.options)), 0.001)
        chances[np.arange(len(situations)), last.to_numpy()] += 1 - chances[0].sum()
        return chances


class Memoriser(likeus.Proxy):
    """Knows each training person's answer by a trait, and guesses for anyone else."""

    def fit(self, decisions):
        self.known = dict(zip(decisions.rows["trait_id"], decisions.answers, strict=True))

    def predict(self, situations):
        seen = [self.known.get(who) for who in situations.rows["trait_id"]]
        return np.array([[0.5, 0.5] if a is None else np.eye(2)[a] for a in seen])


class Sampled(likeus.Proxy):
    asked = 0
    exact = False

    def predict(self, situations):
        self.asked += len(situations)
        return np.full((len(situations), len(situations.options)), 1 / len(situations.options))


def steady(task="prisoners-dilemma", people=60):
    """Half of them always cooperate, and half never do."""
    return pl.DataFrame(
        {"person": p, "task": task, "round": r, "seen_rounds": 5, "choice": "cd"[p % 2]}
        for p in range(people)
        for r in range(1, 6)
    )


@pytest.mark.slow
def test_real_histories_predict_individuals_but_do_not_lend_their_spread(record):
    card = likeus.score(steady(), proxy=Echo(), people=100)
    free = record(card.scores, "wasserstein")
    assert (free["value"], free["conditioned"]) == (pytest.approx(0.5, abs=0.02), False)
    assert record(card.scores, "accuracy")["value"] == pytest.approx(0.9)
    assert record(card.scores, "swap_gain")["low"] > 1
    assert record(card.scores, "round_gap")["value"] == pytest.approx(0.5, abs=0.02)
    assert card.rounds["human"].to_list() == pytest.approx([0.5] * 5)
    gains = card.history.filter(history="own")["gain"]
    assert gains[0] < 0 < gains[1]


def test_a_task_without_rules_is_marked_conditioned(record):
    found = record(likeus.score(steady("mystery"), proxy=Echo()).scores, "wasserstein")
    assert (found["value"], found["conditioned"]) == (pytest.approx(0.1, abs=0.01), True)
    assert not found["validated"]


def test_a_first_move_never_sees_answers_to_another_task(answers, record):
    humans = pl.concat([answers([70] * 5), answers([70] * 5, "bomb-risk")])
    found = record(likeus.score(humans, proxy=Echo()).scores, "mean_gap", task="bomb-risk")
    assert found["value"] < -0.6


@pytest.mark.slow
def test_play_weights_rounds_as_people_s_rows_do(record):
    class Tiring(likeus.Proxy):
        def predict(self, situations):
            return np.eye(2)[(situations.rows["round"] > 1).to_numpy().astype(int)]

    humans = steady().filter((pl.col("round") == 1) | (pl.col("person") < 15))
    card = likeus.score(humans, proxy=Tiring(), people=20)
    assert card.means["mean"][0] == pytest.approx(0.5)
    unstated = likeus.score(humans.drop("seen_rounds"), proxy=Tiring(), people=20)
    assert "how long" in unstated.warnings[0]


def test_a_study_seats_its_scripted_partner(tmp_path):
    class Copier(likeus.Proxy):
        def predict(self, situations):
            rows = situations.past.history.rows
            if "outcome_other_choice" not in rows:
                return np.tile([1.0, 0], (len(situations), 1))
            met = situations.past.latest(rows)["outcome_other_choice"] == "defect"
            return np.eye(2)[met.fill_null(False).to_numpy().astype(int)]

    study = tmp_path / "study.toml"
    study.write_text(
        '[[tasks]]\nname = "prisoners-dilemma"\nrounds = 5\nplayers = ["proxy", "fixed:defect"]\n'
    )
    card = likeus.score(steady(), proxy=Copier(), people=20, study=study)
    assert card.means["mean"][0] == pytest.approx(0.2)


def test_a_sampled_proxy_is_asked_once_for_each_person(answers):
    proxy = Sampled()
    card = likeus.score(answers(list(range(40))), proxy=proxy)
    assert proxy.asked == card.verdicts["proxy_people"][0] == 40


@pytest.mark.slow
def test_cross_validation_never_tests_on_training_people(answers, record):
    humans = answers([0, 1] * 30, "vote", trait_id=list(range(60)))
    card = likeus.score(humans, proxy=Memoriser(), holdout="person", folds=3)
    assert record(card.scores, "log_loss")["value"] == pytest.approx(np.log(2))
    seen = likeus.score(humans, proxy=likeus.fit(humans, Memoriser()))
    assert record(seen.scores, "log_loss")["value"] == 0
    assert seen.verdicts["withheld"].to_list() == ["same people"]


@pytest.mark.slow
def test_a_proxy_that_needs_data_is_cross_validated_and_cannot_pass_on_few_people(answers):
    card = likeus.score(answers([1, 2, 3] * 10, "rating"), proxy="base-rate")
    assert "cross-validated by person" in card.warnings[0]
    assert card.verdicts["verdict"].to_list() == ["too little data to tell"]


@pytest.mark.slow
@pytest.mark.parametrize("holdout", ["condition", "both", "time"])
def test_folds_can_run_elsewhere(holdout):
    def elsewhere(run, trials):
        return [pickle.loads(pickle.dumps(run(pickle.loads(pickle.dumps(t))))) for t in trials]

    humans = steady("mystery", 12).with_columns(condition=pl.col("person") // 6)
    here, there = (
        evaluate(
            humans, ["base-rate"], method=Method(holdout=holdout, folds=2, people=20, mapper=m)
        )
        for m in (map, elsewhere)
    )
    assert here.to_json() == there.to_json()
    tested = here.pooled.filter(metric="log_loss")["answers"][0]
    assert tested == (48 if holdout == "time" else 60)


@pytest.fixture
def game_and_survey(answers):
    """Everyone met everyone in the game, and answered the survey alone."""
    game = answers([0, 50, 20] * 6, group="lab", trait_id=list(range(18)))
    return game, answers([0, 1] * 9, "vote", trait_id=list(range(18)))


@pytest.mark.slow
def test_only_the_tasks_that_need_data_are_cross_validated(game_and_survey):
    game, survey = game_and_survey
    card = likeus.score(pl.concat([game, survey], how="diagonal"), proxy="population", people=50)
    assert "cross-validated by person on 'vote'" in card.warnings[0]
    for alone in (game, survey):
        expected = likeus.score(alone, proxy="population", people=50).scores
        found = card.scores.filter(task=alone["task"][0])
        for metric in ("log_loss", "wasserstein"):
            values = (table.filter(metric=metric)["value"][0] for table in (found, expected))
            assert next(values) == pytest.approx(next(values))


@pytest.mark.slow
def test_people_stay_out_of_their_own_fit_when_only_some_tasks_are_fitted(game_and_survey, record):
    class Partly(Memoriser):
        known = None

        def predict(self, situations):
            if situations.task.label == "dictator":
                return np.full((len(situations), 101), 1 / 101)
            if self.known is None:
                raise NeedsData("No.")
            return super().predict(situations)

    humans = pl.concat(game_and_survey, how="diagonal")
    card = likeus.score(humans, proxy=Partly(), people=20)
    assert record(card.scores, "log_loss", task="vote")["value"] == pytest.approx(np.log(2))
    with pytest.raises(InputError, match=r'in dictator, .* all 18 people.*--where "task=vote"'):
        likeus.score(humans, proxy=Partly(), holdout="person")


def test_folds_carry_the_user_s_own_file_with_them(tmp_path, record):
    file = tmp_path / "mine.py"
    file.write_text(
        "import likeus\n"
        "class Mine(likeus.Proxy):\n"
        "    def fit(self, decisions): self.rate = decisions.answers.mean()\n"
        "    def predict(self, batch): return [[1 - self.rate, self.rate]] * len(batch)\n"
    )

    def elsewhere(run, trials):
        file.unlink()
        return map(run, trials)

    method = Method(holdout="time", folds=1, people=20, mapper=elsewhere)
    card = evaluate(steady(), [f"{file}:Mine"], method=method)
    assert record(card.scores, "log_loss")["value"] == pytest.approx(np.log(2))


def test_the_task_with_too_few_people_to_learn_from_is_named(game_and_survey):
    game, survey = game_and_survey
    humans = pl.concat(
        [game, survey.head(2).with_columns(person=pl.col("person").first())], how="diagonal_relaxed"
    )
    with pytest.raises(InputError, match="'vote' has only one person"):
        likeus.score(humans, proxy="base-rate")


def test_people_who_met_scripts_are_scored_without_their_study(answers):
    game = steady(people=4).with_columns(group="person")
    script = game.with_columns(person=pl.format("script-{}", "person"), source=pl.lit("grim"))
    rows = pl.concat([answers([0, 1, 1, 0]), game, script], how="diagonal_relaxed")
    found = likeus.score(rows, proxy=Echo(), people=20).verdicts
    assert found.select("task", "conditioned").rows() == [
        ("dictator", False),
        ("prisoners-dilemma", True),
    ]


@pytest.mark.slow
def test_stakes_that_keep_changing_within_a_game_are_not_played_as_many_games(answers):
    rows = answers([5] * 20, "public-goods", round=np.repeat(np.arange(1, 6), 4))
    rows = rows.with_columns(person=pl.col("person") % 4, seen_stakes=20 + pl.col("person"))
    assert likeus.score(rows, proxy=Echo(), people=8).verdicts["conditioned"].all()
    own = rows.with_columns(seen_stakes=20 + pl.col("person"))
    assert not likeus.score(own, proxy=Echo(), people=8).verdicts["conditioned"].any()
