"""HugAgent's combined score, on rows whose score is known."""

from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.beliefs.evaluation import metrics

_CHECKS = {
    "the published majority row": ((0.63638795, 0.56074922, 1.725926, 0.15337464), 0.7636),
    "an invented row": ((0.7, 0.6, 1.5, 0.5), 36.326),
}


def check_values(request: BenchRequest) -> Section:
    figures = []
    for name, (row, expected) in _CHECKS.items():
        value = metrics.combined(*row)
        figures.append(Figure(name, value, target=str(expected), met=abs(value - expected) < 5e-4))
    return Section("HugAgent's combined score", "The formula on two rows of known score.", figures)
