"""The study's decisions, as a decisions table."""

from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.domains.persuasion.rules.experts import STUDY
from likeus.domains.persuasion.rules.hotels import STUDY_FILES, STUDY_FOLDER, study_hotels
from likeus.files.datasets import DataSet, File
from likeus.files.downloads import Folder

GAMES = "data/games_clean_Y.csv"
ENGINEERED = "data/EFs_by_GPT35.csv"
MODEL_GUESSES = "data/baseline_proba2go.txt"
HURRIED_SECONDS = 0.8
"""Too short a time in which to read a review."""
_UPSTREAM = {
    "user_id": pl.Int64,
    "strategy_id": pl.String,
    "gameId": pl.Int64,
    "roundNum": pl.Int64,
    "hotelId": pl.Int64,
    "reviewId": pl.Int64,
    "hotelScore": pl.Float64,
    "didGo": pl.Boolean,
    "didWin": pl.Boolean,
    "reaction_time": pl.Float64,
    "user_points": pl.Int64,
    "bot_points": pl.Int64,
}


def read_games(path: Path) -> pl.DataFrame:
    """Either group's file of decisions. `hotel` and `review` are carried along, unseen."""
    try:
        games = pl.read_csv(path, columns=list(_UPSTREAM), schema_overrides=_UPSTREAM)
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is not one of the study's files of games: {cause}") from None
    hotels = study_hotels(PERSUASION.path(STUDY_FOLDER))
    texts = hotels.seen.with_columns(reviewId=hotels.reviews["review"])
    went, won, good = pl.col("didGo"), pl.col("didWin"), pl.col("hotelScore") >= 8
    played, points = pl.col("roundNum"), pl.col("user_points")
    targets = {name: target for name, (_, target) in STUDY.items()}
    target = pl.col("strategy_id").replace_strict(targets, default=9, return_dtype=pl.Int64)
    # The app logs leaving as a stay that earns no point. In round 10 at a good hotel, that cannot
    # be told from a real stay, and counts as one.
    last = played == played.max().over("user_id", "gameId")
    quits = last & ~went & ~won & ((played < 10) | ~good)
    seconds = pl.col("reaction_time") / 1000
    return games.join(texts, on="reviewId", how="left", maintain_order="left").select(
        "seen_positive",
        "seen_negative",
        person=pl.col("user_id").cast(pl.String),
        task=pl.lit("persuasion"),
        condition="strategy_id",
        episode=pl.col("gameId") + 1,
        round=played,
        choice=pl.when(went).then(pl.lit("go")).otherwise(pl.lit("stay")),
        seen_points=points,
        seen_expert_points="bot_points",
        seen_target=target,
        seen_spare=11 - played + points - target,
        outcome_good=pl.when(~quits).then(good).cast(pl.Int64),
        outcome_payoff=won.cast(pl.Int64),
        outcome_agent_payoff=went.cast(pl.Int64),
        outcome_quit=quits.cast(pl.Int64),
        outcome_hurried=(~quits & (seconds < HURRIED_SECONDS)).cast(pl.Int64),
        outcome_seconds=seconds,
        hotel="hotelId",
        review="reviewId",
    )


def engineered_features() -> pl.DataFrame:
    """The authors' 37 features and language-model guess for each `review`, as `seen_*`."""
    features = pl.read_csv(PERSUASION.path(ENGINEERED))
    review, *flags = features.columns
    guesses = pl.read_json(PERSUASION.path(MODEL_GUESSES)).unpivot()
    return features.select(
        *(pl.col(flag).cast(pl.Int64).alias(f"seen_feature_{flag:0>2}") for flag in flags),
        review=pl.col(review),
    ).join(
        guesses.select(review=pl.col("variable").cast(pl.Int64), seen_model_guess="value"),
        on="review",
        how="left",
        maintain_order="left",
    )


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    rows = read_games(data_set.path(GAMES))
    if part is None:
        return rows
    return rows.join(engineered_features(), on="review", how="left", maintain_order="left")


PERSUASION = DataSet(
    name="persuasion",
    citation=(
        "Shapira, Madmon, Apel, Tennenholtz and Reichart (2025). Human Choice Prediction in "
        "Language-based Persuasion Games: Simulation-based Off-Policy Evaluation. Transactions "
        "of the Association for Computational Linguistics 13:980-1006. doi:10.1162/tacl.a.16"
    ),
    terms=(
        "No licence is stated. The authors ask to be cited. Hotel guests wrote the reviews and "
        "may have rights in them, so do not redistribute the files."
    ),
    repository="eilamshapira/HumanChoicePrediction",
    commit="a734ea39a19422efe3c9e829bf520626a7057dd1",
    files=[
        File(GAMES, "cfd90b2f0935fdecf764144f79826dc56f7986e35ebcf7da18b6e1a703bdc695"),
        File(ENGINEERED, "26019ca37ad0937d52611e399989ce9586377e922e65cce4461df626918dff17"),
        File(MODEL_GUESSES, "ba186e1e437e2986e29015cca1cf071c1b05c9cdebfe971f2a3dca7aeeb666dc"),
        Folder(
            STUDY_FOLDER,
            "ba1c960e80a06363858e6c79fe23ab54e706251fa814ec98f3dc807e337e3f9c",
            STUDY_FILES,
        ),
    ],
    reader=_read,
    parts={"features": "With the authors' engineered features of each review"},
)
