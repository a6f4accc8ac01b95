import io
import zipfile

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.engine.standin import stand_in
from likeus.files import archive
from likeus.proxies.learned.layout import TableLayout


def fit(rows, **options):
    return likeus.fit(rows, "learned", prior="none", **options)


def table(people, steps, **columns):
    flat = {name: np.broadcast_to(v, (people, steps)).ravel() for name, v in columns.items()}
    return pl.DataFrame({"person": np.repeat(np.arange(people), steps), "task": "t", **flat})


def split(rows):
    return rows.filter(pl.col("person") % 4 > 0), rows.filter(pl.col("person") % 4 == 0)


@pytest.fixture(scope="module")
def on_offers(invented):
    return fit(invented.offers(150))


@pytest.mark.slow
def test_history_brings_it_close_to_the_truth(invented, on_offers):
    rows = invented.offers(150, seed=1)
    truth = -np.log(np.where(rows["choice"] == "yes", rows["truth"], 1 - rows["truth"])).mean()
    as_strangers = rows.with_columns(person=pl.int_range(pl.len()))
    loss = invented.loss(on_offers, rows)
    assert truth < loss < truth + 0.09
    assert loss < invented.loss(on_offers, as_strangers) - 0.04


@pytest.mark.slow
def test_a_prediction_sees_nothing_later_and_no_one_else(invented, on_offers):
    rows = invented.offers(6, seed=2)
    whole = likeus.predict(rows, on_offers)["probs"].to_list()
    for row in (0, 17, 40, 71):
        alone = rows[row - row % 12 : row + 1].with_columns(
            choice=pl.when(pl.int_range(pl.len()) < pl.len() - 1).then("choice")
        )
        assert likeus.predict(alone, on_offers)["probs"][-1].to_list() == pytest.approx(whole[row])


def test_a_missing_column_is_reported(invented, on_offers):
    with pytest.warns(LikeusWarning, match="seen_offer"):
        chances = invented.chances(on_offers, invented.offers(3).drop("seen_offer"))
    assert (chances > 0).all()


@pytest.mark.slow
def test_it_learns_responses_to_outcomes(invented):
    other = np.random.default_rng(0).choice(["rock", "paper", "scissors"], (60, 10))
    rows = table(60, 10, round=np.arange(10), outcome_other=other, choice=np.roll(other, 1, axis=1))
    training, tested = split(rows)
    assert invented.chances(fit(training), tested)[tested["round"].to_numpy() > 0].mean() > 0.85


@pytest.mark.slow
def test_a_blank_visit_is_forecast_from_the_last_on_a_long_scale():
    random = np.random.default_rng(0)
    first = random.uniform(20, 280, (60, 5))
    answers = np.hstack([first, first + random.normal(0, 4, first.shape)]).round().astype(int)
    rows = table(60, 10, item=list("abcdeabcde"), episode=[1] * 5 + [2] * 5, choice=answers)
    training, tested = split(rows)
    later = pl.col("episode") == 2
    predicted = likeus.predict(
        tested.with_columns(choice=pl.when(~later).then("choice")), fit(training)
    )
    medians = [
        o[int((p.cum_sum() < 0.5).sum())]
        for o, p in zip(predicted["options"], predicted["probs"], strict=True)
    ]
    assert (tested["choice"] - pl.Series(medians)).filter(tested["episode"] == 2).abs().mean() < 12


@pytest.mark.slow
def test_options_that_differ_by_row_are_known_by_label():
    random = np.random.default_rng(0)
    menus = [
        random.permutation(list("abcde"))[: random.integers(2, 4)].tolist() for _ in range(160)
    ]
    rows = table(40, 4).with_columns(options=pl.Series(menus), choice=pl.Series(map(min, menus)))
    asked = table(2, 1, choice="a").with_columns(options=pl.Series([["e", "a", "new"], ["a", "e"]]))
    first, second = likeus.predict(asked, fit(rows))["probs"]
    assert first.arg_max() == 1
    assert second[0] > 0.85


@pytest.mark.slow
def test_text_is_read_but_not_kept(invented, tmp_path):
    random = np.random.default_rng(0)
    filler = ["pillow", "lobby", "breakfast", "window", "street", "garden", "porter", "carpet"]
    good = random.random(400) < 0.5
    texts = [" ".join([*random.choice(filler, 5), "splendid" if g else "horrible"]) for g in good]
    rows = table(40, 10).with_columns(
        seen_review=pl.Series(texts),
        trait_name=pl.format("Zebedee{}", "person"),
        seen_partner=pl.format("Zebedee{}", pl.col("person") % 3),
        choice=pl.Series(np.where(good, "go", "stay")),
    )
    training, tested = split(rows)
    standin = fit(training, out=tmp_path / "text.likeus")
    assert invented.loss(standin, tested) < 0.15
    assert (
        invented.chances(tmp_path / "text.likeus", tested) == invented.chances(standin, tested)
    ).all()
    with zipfile.ZipFile(io.BytesIO(archive.pack(standin.proxy.state()))) as saved:
        content = b"".join(map(saved.read, saved.namelist())).lower()
    assert b"zebedee" not in content
    assert b"splend" not in content


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["learned", "auto"])
def test_a_handful_of_texts_teach_what_their_words_do(proxy):
    random = np.random.default_rng(0)
    offer = random.integers(4, size=800)
    texts = ["free trial for you", "free lunch on us today", "late fee for you", "small fee today"]
    rows = pl.DataFrame(
        {
            "person": np.repeat(range(200), 4),
            "seen_text": [f"Hello, there is a {texts[n]}" for n in offer],
            "choice": (random.random(800) < np.where(offer < 2, 0.8, 0.2)).astype(int),
        }
    )
    asked = [f"Hello, there is a {texts[0]}", "We have a free trial", "We have a late fee"]
    new = pl.DataFrame({"person": range(3), "seen_text": asked, "choice": None})
    known, free, fee = likeus.predict(new, likeus.fit(rows, proxy))["probs"].list.last()
    assert known == pytest.approx(0.8, abs=0.1)
    assert free - fee > 0.15


def test_texts_of_one_length_have_no_spread_of_rounding_errors():
    for words in range(4, 12):
        texts = [f"{'word ' * words}{n}" for n in range(70)]
        rows = table(70, 1, choice=np.arange(70)[:, None] % 2).with_columns(
            seen_text=pl.Series(texts)
        )
        assert TableLayout.of(stand_in("uniform").read(rows)).seen[0].spread == 1


@pytest.mark.slow
def test_a_persons_own_words_bear_on_each_item_in_its_own_way(invented):
    random = np.random.default_rng(0)
    farms = random.random((120, 1)) < 0.5
    filler = ["weekends", "family", "music", "travel", "cooking", "reading"]
    words = [[" ".join([*random.choice(filler, 4), "tractor" if f else "subway"])] for f in farms]
    rows = table(120, 2, item=["roads", "rail"], trait_story=words, choice=farms == [True, False])
    training, tested = split(rows.with_columns(pl.col("choice").cast(int)))
    assert invented.loss(fit(training), tested.filter(item="roads")) < 0.2


@pytest.mark.slow
def test_counts_are_reproduced_and_carry_over_to_new_items():
    price = np.linspace(0, 1, 80)
    share = 0.9 - 0.8 * price
    share[40] = 0.95
    rows = table(
        80,
        2,
        item=np.arange(80)[:, None],
        seen_price=price[:, None],
        choice=["buy", "pass"],
        weight=2000 * np.column_stack([share, 1 - share]),
    )
    asked = table(2, 1, item=[[40], [999]], seen_price=price[40], choice="buy")
    counted, new = likeus.predict(asked, fit(rows))["probs"]
    assert counted[0] == pytest.approx(0.95, abs=0.05)
    assert new[0] == pytest.approx(0.5, abs=0.07)


@pytest.mark.slow
def test_simulated_people_count_only_if_they_help(invented):
    pilot, tested = invented.offers(3, rounds=6), invented.offers(100, rounds=6, seed=1)
    similar = invented.offers(80, rounds=6, seed=2, source="model")
    assert (
        invented.loss(fit(pilot, simulated=similar), tested)
        < invented.loss(fit(pilot), tested) - 0.02
    )
    opposite = similar.with_columns(seen_offer=10 - pl.col("seen_offer"))
    larger = invented.offers(25)
    misled = fit(larger, simulated=opposite)
    chosen = misled.proxy.summary()[-1].partition(" (")[0]
    assert chosen in ("Simulated answers are left out", "Simulated answers are a prior")
    assert invented.loss(misled, tested) < invented.loss(fit(larger), tested) + 0.01
    with pytest.raises(InputError, match="no answers from a proxy"):
        fit(pilot, simulated=tested)


@pytest.mark.slow
def test_what_was_learned_from_simulated_people_is_saved(invented, tmp_path):
    pilot, tested = invented.offers(3, rounds=6), invented.offers(20, rounds=6, seed=1)
    similar = invented.offers(80, rounds=6, seed=2, source="model")
    # No real row has this column, so nothing may come to depend on it.
    similar = similar.with_columns(seen_hint=pl.col("choice"))
    standin = fit(pilot, simulated=similar, out=tmp_path / "taught.likeus")
    assert "are a prior" in standin.proxy.summary()[-1]
    loss = invented.loss(stand_in(tmp_path / "taught.likeus"), tested)
    assert loss == pytest.approx(invented.loss(standin, tested))
    assert loss < invented.loss(fit(pilot), tested) - 0.02


@pytest.mark.slow
def test_the_fit_is_the_same_on_any_number_of_threads(invented, tmp_path, monkeypatch, capfd):
    for threads in (1, 4):
        monkeypatch.setattr("os.cpu_count", lambda threads=threads: threads)
        fit(invented.offers(40), out=tmp_path / f"{threads}.likeus")
    assert (tmp_path / "1.likeus").read_bytes() == (tmp_path / "4.likeus").read_bytes()
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("key", "value"), [("kept", [10**6]), ("slopes", []), ("width", 10**4)])
def test_a_damaged_file_is_an_error(invented, on_offers, tmp_path, key, value):
    path = tmp_path / "damaged.likeus"
    on_offers.save(path)
    content = archive.unpack(path, "it")
    content["proxy"]["state"]["booster"]["model"][key] = value
    archive.save(path, content)
    with pytest.raises(InputError, match="damaged"):
        likeus.predict(invented.offers(2), path)
