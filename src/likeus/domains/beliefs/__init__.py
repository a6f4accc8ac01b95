"""One person's beliefs: what they think, why, and what would change their mind."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.tasks.add(
        "beliefs",
        f"{__name__}.task:Beliefs",
        "A stance on a policy and its reasons, before and after new evidence",
    )
    registry.evaluation_only[frozenset(("item_id", "context_qas", "task_question"))] = (
        "These are HugAgent's items, whose terms allow evaluation only, so nothing may be fitted "
        "on them. To score a proxy: likeus bench beliefs --part hugagent --set items=FOLDER"
    )
    registry.data.add(
        "polis",
        f"{__name__}.data.polis:POLIS",
        "Votes to agree or disagree with statements, in four public consultations",
    )
    registry.data.add(
        "belief-correction",
        f"{__name__}.data.correction:CORRECTION",
        "612 people's belief in 32 claims before and after a correction (Swire-Thompson 2023)",
    )
