"""Reading a review: a few cues from its text alone, with nothing fitted and no score."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, distinct_rows
from likeus.domains.persuasion import lexicon

TEXT_COLUMNS = ("seen_positive", "seen_negative", "seen_text")
CUES = {
    "liked_length": 0.4,
    "disliked_length": -0.5,
    "raves": 0.7,
    "horrors": -1.0,
    "praise": 0.2,
    "gripes": -0.3,
    "lukewarm": -0.5,
    "softeners": 0.4,
    "negations": -0.2,
    "no_complaint": 0.5,
    "no_praise": -0.5,
}
"""Each cue, with a common-sense weight for the overall tone."""
_WEIGHTS = np.array(list(CUES.values()))
_TYPICAL_TONE = 0.5


def read_cues(rows: pl.DataFrame) -> Floats:
    """One row of `CUES` for each row's review. Counts are on a log scale."""
    texts = rows.select(
        (pl.col(name) if name in rows.columns else pl.repeat(None, pl.len()))
        .cast(pl.String)
        .alias(name)
        for name in TEXT_COLUMNS
    )
    distinct, which = distinct_rows(texts, TEXT_COLUMNS)
    liked, disliked = pl.col("liked"), pl.col("disliked")
    no_complaint = disliked.str.contains(lexicon.NO_COMPLAINT)
    no_praise = liked.str.contains(lexicon.NO_PRAISE)
    counts = {
        "liked_length": liked.str.count_matches(r"\S+") * ~no_praise,
        "disliked_length": disliked.str.count_matches(r"\S+") * ~no_complaint,
        "raves": _count(liked, lexicon.RAVES) + _count(disliked, lexicon.RAVES) * no_complaint,
        "horrors": _count(disliked, lexicon.HORRORS),
        "praise": _count(liked, lexicon.PRAISE),
        "gripes": _count(disliked, lexicon.GRIPES) * ~no_complaint,
        "lukewarm": _count(liked, lexicon.LUKEWARM),
        "softeners": _count(disliked, lexicon.SOFTENERS),
        "negations": _count(disliked, lexicon.NEGATIONS) * ~no_complaint,
    }
    cues = _two_sides(distinct).select(
        **{name: count.log1p() for name, count in counts.items()},
        no_complaint=no_complaint.cast(pl.Float64),
        no_praise=no_praise.cast(pl.Float64),
    )
    return np.asarray(cues.to_numpy().reshape(-1, len(CUES))[which], dtype=np.float64)


def tone_of(cues: Floats) -> Floats:
    """How favourable each review sounds. Above 0 is on the side of going."""
    return np.asarray((cues * _WEIGHTS).sum(axis=1) - _TYPICAL_TONE)


def _two_sides(texts: pl.DataFrame) -> pl.DataFrame:
    """What was liked and disliked. A plain text is sorted into the two, clause by clause."""
    positive, negative, text = (
        pl.col(name).fill_null("").str.to_lowercase().str.replace_all("\u2019", "'")
        for name in TEXT_COLUMNS
    )
    clauses = text.str.replace_all(r"[.!?;\n]+|\bbut\b", "\n").str.split("\n")
    against = rf"\b(?:{lexicon.GRIPES}|{lexicon.HORRORS}|{lexicon.NEGATIONS})\b"
    complains = pl.element().str.contains(against)
    return texts.select(
        liked=positive + clauses.list.filter(~complains).list.join(" "),
        disliked=negative + clauses.list.filter(complains).list.join(" "),
    )


def _count(text: pl.Expr, words: str) -> pl.Expr:
    # Matching in ASCII keeps the regular expressions small and on their fast path.
    return text.str.count_matches(rf"(?-u:\b)(?:{words})(?-u:\b)".replace(r"\w", "[a-z]"))
