"""English words that carry a verdict, model-graded. An underscore joins the words of a phrase."""


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


_GRADES = {
    3.0: """
        amazing amazingly awesome beautiful beautifully best breathtaking brilliant delight
        delighted delightful dream exceeded exceptional exceptionally exquisite extraordinary fab
        fabulous fantastic faultless flawless gem gorgeous heaven immaculate impeccable incredible
        love loved luxurious luxury magical magnificent marvellous marvelous memorable outstanding
        paradise perfection phenomenal spectacular splendid spotless spotlessly stunning sublime
        superb terrific unbeatable unforgettable wonderful wonderfully wow
        above_and_beyond at_home attention_to_detail be_back come_back coming_back extra_mile
        first_class go_back here_again out_of_her_way out_of_his_way out_of_their_way stay_again
        there_again top_notch visit_again will_return
    """,
    2.0: """
        attentive caring charm charming delicious elegant enjoy enjoyable enjoyed excellent generous
        gracious great happy homely homemade homey hospitable hospitality ideal impressed impressive
        lovely perfect perfectly pleased pleasure recommend recommended relaxing romantic stylish
        tasteful tastefully thank thanks thoughtful unique welcomed welcoming
    """,
    1.0: """
        accommodating appreciated bonus bright calm clean cleanliness comfortable comfy confortable
        convenient cool cosy courteous cozy cute easy efficient equipped fresh friendly fun good
        helpful helpfull huge kind liked modern neat nice nicely peaceful pleasant plenty polite
        professional quiet safe satisfied smooth spacious sweet tasty tidy welcome worth for_money
    """,
    -1.0: """
        average bland busy cold complicated confusing crowded damp dark dated difficult difficulty
        expensive far hard hot inconvenient issue issues lack lacked lacking limited loud missed
        missing narrow noise noises noisy old outdated pity pricey problem problems shame slow small
        steep strange stuffy thin tight tiny tired tricky unfortunately weak weird
        had_to shared_bathroom so_so too_long
    """,
    -2.0: """
        annoying bad badly blocked broke broken chaotic charged clogged cracked cramped damaged
        defective disappointed disappointing disappointment dodgy dust dusty freezing ignored
        impossible leak leaked leaking leaky mediocre mess messy misleading musty odor odour
        overpriced peeling poor poorly ripped rusty shabby sketchy smell smelled smelling smells
        smelly smelt sticky torn ugly uncomfortable unfriendly unhelpful unpleasant unwelcoming
        useless worn worse wrong falling_apart hear_everything out_of_order run_down
    """,
    -3.0: """
        abusive aggressive appalling arrogant atrocious avoid awful bedbugs blood bugs cockroach
        cockroaches dangerous dirt dirty disaster disgrace disgusting dreadful dump fake filth
        filthy fraud gross hairs horrendous horrible horrific insects liar lied mice mold moldy
        mould mouldy nasty nightmare pathetic police rats refund refused ridiculous rude rudely scam
        scary sewage sewer shocked shocking stain stained stains stank stink stinks stinky stole
        stolen terrible unacceptable unbearable unclean unhygienic unprofessional unsafe urine worst
        never_again rip_off stay_away waste_of
    """,
}
DEAL_BREAKERS = _words("""
    asbestos assault assaulted attacked bedbug bedbugs bitten burglary burgled cockroach cockroaches
    defrauded faeces feces fleas fraud harassed hospitalised hospitalized infestation infested lice
    maggots mice mugged poisoned poisoning rat rats roach roaches robbed robbery scam scammed sewage
    stole stolen theft thief thieves threatened vermin vomit
    bed_bug bed_bugs broke_into broken_into caught_fire gas_leak health_hazard
""")
"""What no amount of praise makes up for."""
VERDICTS = {word: grade for grade, text in _GRADES.items() for word in _words(text)}
"""From 3 for a rave to -3 for a horror."""
VERDICTS |= dict.fromkeys(DEAL_BREAKERS, -3.0)
_TOPICS = """
    room suite apartment
    bed mattress pillow duvet blanket
    sheet linen towel
    bathroom toilet sink bath bathtub
    shower water
    staff reception receptionist desk manager employee concierge personnel
    host owner family hostess lady team
    service housekeeping
    breakfast buffet
    restaurant food dinner meal menu
    bar drink wine cocktail lounge
    coffee tea kettle fridge minibar
    location located area neighbourhood neighborhood centre center central
    metro station bus tram train transport airport subway taxi
    walk walking distance close near
    view balcony terrace rooftop garden
    pool spa gym sauna beach
    decor design decorated style furniture interior building
    atmosphere ambience feel
    price value money cost pay paid charge fee deposit
    wifi internet tv
    air conditioning conditioner heating heater temperature ventilation ac
    parking car
    lift elevator stair floor
    wall door window curtain carpet light
    noise noisy loud sound hear quiet sleep
    clean cleanliness cleaning cleaned dirty
    check checkin checkout booking booked
    size space spacious small tiny
    facility facilities amenities toiletries
"""
TOPICS = {
    word + plural: topic
    for topic, line in enumerate(_TOPICS.split("\n"))
    for word in line.split()
    for plural in ("", "s")
}
"""The things that a review can be about. Words on one line name the same thing."""
EXPECTED = _words("""
    again answer apology available care cleaned cleaning heating help match return sleep soap toilet
    towel towels work worked working works
""")
"""What is taken for granted, and so says something only when it is denied."""
LUKEWARM = _words("""
    acceptable adequate alright basic budget cheap decent fair fine functional ok okay reasonable
    reasonably simple sufficient
""")
STRONGER = _words("""
    absolutely completely definitely extremely highly incredibly really so super terribly too
    totally truly utterly very
""")
WEAKER = _words("bit fairly little minor occasionally slight slightly sometimes somewhat tad")
NEGATIONS = _words("""
    barely cannot cant couldnt didnt doesnt dont hardly isnt never no nobody none nor not nothing
    wasnt werent without wont wouldnt
""")
WISHES = _words("could maybe more need needs perhaps prefer should wish would")

_SKIP = r"(?:do not|don't|dont|never|not|wouldn't|won't|shouldn't|can't|cannot) (?:\w+ )?"
_OPENS = r"(?:^|(?<=[.!?:;,\n]))\W*(?:so |please |just |definitely )?"
STAY_AWAY = (
    rf"{_SKIP}(?:go(?: there| here)?(?![\w ])|book (?:it|this|here)|stay here|recommend\w*)"
    rf"|{_OPENS}(?:avoid|skip|pass|go (?:some|else)\w*|(?:stay|no)\W*$)"
    r"|\bstay (?:at )?(?:home|away)|\b(?:below|under|less than) (?:8|eight)\b(?! ?[a-z])"
)
GO = (
    rf"{_OPENS}(?:go(?: there| for it)?(?![\w ])|book (?:it|this|now)|yes\W*$)|\byou should go\b"
    r"|\b(?:8|eight) or (?:above|more|higher|better)|\b(?:above|at least) (?:8|eight)\b(?! ?[a-z])"
)
"""Outright advice. These and the rest are regular expressions."""
EXCUSE = (
    r"only (?:thing|downside|issue|negative|problem|complaint|minor|small|drawback)|if anything"
    r"|if i ha(?:d|ve) to|not (?:an?|really a|the hotel)(?: \w+)? (?:problem|issue|deal|fault)"
    r"|apart from|other than|otherwise|understand|didn't (?:bother|mind)|no big|picky|:\)"
    r"|but (?:it was |it's |that's |that is )?(?:ok|fine|not)"
)
EVERYTHING = r"\W*(?:\w+ ){0,2}(?:everything|all)\b(?! else)"
"""This and those below are matched at the start of a text."""
NO_COMPLAINT = (
    r"\W*(?:$|(?:absolutely |honestly,? |really |there(?: was| is|'s) |i have |we had )?"
    r"(?:nothing|none|nil|zero|n/?a\b|not applicable|not much|no (?:complain|dislike|negative|issue"
    r"|problem))|(?:everything|all|it)(?: was| is|'s)? (?:all |just |very )?(?:good|great|perfect"
    r"|fine|ok|excellent|wonderful)|(?:i |we )?(?:liked?|loved) (?:everything|it all|all)"
    r"|(?:i |we )?(?:can ?not|can'?t|couldn'?t|could not) (?:think|fault|find|complain|mention))"
)
NO_PRAISE = r"\W*(?:$|(?:absolutely |almost )?(?:nothing|none|not much|very little\W*$|n/?a\b))"
