"""Economic games."""

from likeus.core.registry import Registry

_GAMES = {
    "dictator": ("giving:Dictator", "Divide a sum with someone who has no say"),
    "allocation": ("giving:Allocation", "Choose between two ways to pay self and partner"),
    "ultimatum": ("bargaining:Ultimatum", "Offer a share, which the responder may refuse"),
    "alternating-offers": ("bargaining:AlternatingOffers", "Bargain over a pie that shrinks"),
    "gift-exchange": ("reciprocity:GiftExchange", "Pay a wage, and hope for effort"),
    "trust": ("reciprocity:Trust", "Send money that grows, and see how much comes back"),
    "centipede": ("reciprocity:Centipede", "Take the larger pile now, or let both grow"),
    "public-goods": ("public_goods:PublicGoods", "Contribute to a pot that everyone shares"),
    "beauty-contest": ("numbers:BeautyContest", "Guess a fraction of the group's mean guess"),
    "11-20-request": ("numbers:ElevenTwenty", "Ask for points, with a bonus for undercutting"),
    "travellers-dilemma": ("numbers:TravellersDilemma", "Both are paid the lower of two claims"),
    "prisoners-dilemma": ("matrix:PrisonersDilemma", "Cooperate or defect, once or repeatedly"),
    "stag-hunt": ("matrix:StagHunt", "Hunt the stag together, or a hare alone"),
    "battle-of-the-sexes": ("matrix:BattleOfTheSexes", "Meet at your favourite place or theirs"),
    "matrix": ("matrix:Matrix", "Any table of payoffs for two players"),
    "tree": ("tree:Tree", "Any small game tree, with chance and information sets"),
    "response": ("reciprocity:Response", "Settle, or leave the choice to the other player"),
    "minimum-effort": ("numbers:MinimumEffort", "The least effort sets everyone's gain"),
    "guessing": ("numbers:Guessing", "Guess a multiple of the other player's guess"),
    "lottery-contest": ("contests:LotteryContest", "Bids buy chances of a prize"),
    "all-pay-auction": ("contests:AllPayAuction", "The highest bid wins, and everyone pays"),
    "first-price-auction": ("markets:FirstPriceAuction", "The highest bidder pays their own bid"),
    "second-price-auction": ("markets:SecondPriceAuction", "The highest bidder pays the next bid"),
    "cournot": ("markets:Cournot", "Choose a quantity, which lowers everyone's price"),
    "bomb-risk": ("risk:BombRisk", "Open boxes for points, and risk the bomb"),
    "lottery": ("risk:Lottery", "Choose between two lotteries"),
    "holt-laury": ("risk:HoltLaury", "Ten choices between a safer and a riskier lottery"),
    "sooner-later": ("risk:SoonerLater", "Less money soon, or more later"),
}


def register(registry: Registry) -> None:
    from likeus.domains.games import data

    for name, (target, summary) in _GAMES.items():
        registry.tasks.add(name, f"{__name__}.rules.{target}", summary)
    for suffix, form in {"nfg": "strategic", "efg": "extensive"}.items():
        reader = f"{__name__}.rules.gambit:read_{suffix}"
        registry.task_files.add(f".{suffix}", reader, f"A Gambit game in {form} form")
    registry.proxies.add(
        "tit-for-tat",
        f"{__name__}.proxies.scripted:TitForTat",
        "Scripted: repeats the partner's last move",
    )
    registry.proxies.add(
        "grim",
        f"{__name__}.proxies.scripted:Grim",
        "Scripted: cooperates until the partner defects",
    )
    registry.proxies.add(
        "hierarchy",
        f"{__name__}.proxies.theories:Hierarchy",
        "Games: a quantal cognitive hierarchy",
    )
    registry.proxies.add(
        "equilibrium", f"{__name__}.proxies.theories:Equilibrium", "Games: the logit equilibrium"
    )
    registry.minds.add("games", f"{__name__}.minds.model:GAME_MINDS", "Minds for economic games")
    registry.traits.add("games", f"{__name__}.traits:measure", "Types and preferences in games")
    registry.demos.add("games", f"{__name__}.demo:demo", "Economic games")
    registry.benchmarks.add("games", f"{__name__}.evaluation:run", "A table of proxies by games")
    data.register(registry)
