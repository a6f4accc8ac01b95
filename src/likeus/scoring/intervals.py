"""Moved: import from `stats.resampling`, `stats.clusters` and `scoring.metrics`."""

from likeus.scoring.metrics import row_scores, scores_of, wasserstein
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import Clusters, Interval, mean_interval, paired_interval
from likeus.stats.resampling import cluster_reach as student

__all__ = [
    "Clusters",
    "Interval",
    "codes_of",
    "mean_interval",
    "paired_interval",
    "row_scores",
    "scores_of",
    "student",
    "wasserstein",
]
