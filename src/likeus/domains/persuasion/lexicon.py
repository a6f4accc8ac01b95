"""English words that carry a verdict, as regular expressions. Nothing here was fitted to data."""

RAVES = (
    r"amazing|awesome|beautiful\w*|best|brilliant|charming|delicious|delight\w*|excellent"
    r"|exceptional\w*|exquisite|fabulous|fantastic|gem|gorgeous|immaculate|impeccable|incredibl[ey]"
    r"|loved?|lovely|luxur\w+|magical|magnificent|marvell?ous|outstanding|perfect\w*|spectacular"
    r"|spotless\w*|stunning|superb|terrific|unforgettable|wonderful\w*|wow|above and beyond"
    r"|highly recommend\w*|definitely|come back|go back|stay again|everything|thank\w*"
)
PRAISE = (
    r"attentive|clean|comfortable|comfy|convenient|cos[yi]\w*|cozy|enjoy\w*|fresh|friendly"
    r"|generous|good|great|helpful|kind|modern|nice\w*|peaceful|pleasant|polite|professional|quiet"
    r"|recommend\w*|relaxing|spacious|stylish|tasty|value|welcom\w+"
)
LUKEWARM = r"ok|okay|fine|adequate|acceptable|average|decent|basic|alright|reasonabl[ey]|not bad"
GRIPES = (
    r"bad\w*|broken|cold|cramped|dark|dated|difficult|disappoint\w*|expensive|hard|lack\w*|leak\w*"
    r"|limited|loud|nois[ey]\w*|old|outdated|overpriced|poor\w*|problems?|run ?down|shabby|slow"
    r"|small|thin|tiny|tired|uncomfortable|unfriendly|unhelpful|worn|(?:not|n't) work\w*"
)
HORRORS = (
    r"appalling|avoid|awful|bed ?bugs?|bugs?|cockroach\w*|dangerous|dirt\w*|disgust\w*|dreadful"
    r"|dust\w*|filth\w*|hairs?|horrible|horrendous|mou?ld\w*|nasty|never again|nightmare|refund"
    r"|refused|rip.?off|rude\w*|scam|shock\w+|smell\w*|stain\w*|stink\w*|terribl[ey]|unacceptable"
    r"|unclean|unprofessional|unsafe|worst|(?:not|n't) (?:\w+ )?(?:clean\w*|recommend|sleep)"
)
SOFTENERS = (
    r"a (?:little|bit|tad)|slight\w*|minor|maybe|perhaps|only (?:thing|downside|issue|negative)"
    r"|would (?:have been|be) (?:nice|good|great|better)|if anything"
    r"|not (?:a|an|really a|the hotel)"
    r"|could (?:be|have|do)|apart from|otherwise|wish"
)
NEGATIONS = r"no|not|never|without|\w+n't"
NO_COMPLAINT = (
    r"^\W*(?:$|(?:absolutely |honestly,? |really |there (?:was|is) |i have |we had )?"
    r"(?:nothing|none|nil|zero|n/?a\b|not applicable|not much|no (?:complain|dislike|negative|issue"
    r"|problem))|(?:everything|all|it) (?:was |is )?(?:all |just |very )?(?:good|great|perfect|fine"
    r"|ok|excellent|wonderful)|(?:i |we )?(?:liked|loved) (?:everything|it all)"
    r"|(?:i |we )?(?:can ?not|can't|couldn't|could not) (?:think|fault|find))"
)
NO_PRAISE = r"^\W*(?:$|(?:absolutely )?(?:nothing|none|not much|n/?a\b))"
