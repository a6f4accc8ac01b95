"""One person's beliefs: what they think, why, and what would change their mind."""

from likeus.core.registry import Registry

_PROXIES = {
    "graph-twin": (
        "twins.graph_twin:GraphTwin",
        "For beliefs: a graph of reasons, read from an interview (graph-twin:LLM reads by model)",
    ),
    "transcript-twin": (
        "twins.transcript_twin:TranscriptTwin",
        "For beliefs: transcript-twin:LLM answers from the relevant parts of an interview",
    ),
    "wording-twin": (
        "twins.wording_twin:WordingTwin",
        "Answers to new statements, from their wording and the person's other answers",
    ),
    "own-words-twin": (
        "twins.own_words_twin:OwnWordsTwin",
        "Answers to statements, from their wording and what the person wrote in an interview",
    ),
    "believers": (
        "synthetic.proxy:Believers",
        "For beliefs: synthetic people with known graphs (believers:LLM words their interviews)",
    ),
}


def register(registry: Registry) -> None:
    registry.interview_task = "beliefs"
    registry.tasks.add(
        "beliefs",
        f"{__name__}.rules.task:Beliefs",
        "A stance on a policy and its reasons, before and after new evidence",
    )
    for name, (target, summary) in _PROXIES.items():
        registry.proxies.add(name, f"{__name__}.minds.{target}", summary)
    registry.proxy_options.add("remedies")
    registry.benchmarks.add(
        "beliefs",
        f"{__name__}.evaluation:run",
        "A proxy on your interviews, or on HugAgent",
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
        "remesh-polarized",
        f"{__name__}.data.remesh:REMESH",
        "People's own written views on three polarised issues, and their votes on others'",
    )
    registry.data.add(
        "belief-correction",
        f"{__name__}.data.correction:CORRECTION",
        "612 people's belief in 32 claims before and after a correction (Swire-Thompson 2023)",
    )
