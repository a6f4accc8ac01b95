"""Rebuild the shipped calibration: python -m scripts.fit_calibration, with LIKEUS_DATA set."""

import json

import polars as pl

from benchmarks.surveys import effects, shares, twins
from likeus.proxies.calibrated.calibration import SHIPPED, Calibration
from likeus.scoring.left_out import LeftOut


def main() -> None:
    weights = [round(weight, 4) for weight in shares.fit_mixture(shares.short_scales())]
    mixture = Calibration(weights=(weights[0], weights[1], round(1 - sum(weights[:2]), 4)))
    alike = dict.fromkeys(("task", "role", "item"), "") | {"ordered": True, "repeated": False}
    problems = shares.left_out_distances().with_columns(**{k: pl.lit(v) for k, v in alike.items()})
    distance = LeftOut(problems, pl.DataFrame()).distance(alike | {"task": "new"})
    errors = (*distance, *effects.effect_error(effects.calibrated(mixture)))
    figures = twins.fit_slopes(twins.slope_evidence())
    figures["person_correlation"] = shares.fit_person_correlation(shares.short_scales(), mixture)
    fitted = {
        "weights": mixture.weights,
        **{name: round(value, 3) for name, value in figures.items()},
        "errors": [round(error, 3) for error in errors],
    }
    SHIPPED.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
