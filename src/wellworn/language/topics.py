"""Topics that call for judgement, so that no stock answer will do.

These patterns are a floor. A learned reply is also kept from whatever is unlike the messages that it was learned from.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from wellworn.language.words import Text, text_of

_NEAR = r"(?: [\w'-]+){0,4}?"
_KIN = (
    r"(?:husband|wife|spouse|partner|fianc\w+|(?:boy|girl)?friend|m[ou]m(?:my)?|dad(?:dy)?|parents?|baby|child"
    r"|children|kids?|toddler|(?:grand|step|god)?(?:mother|father|son|daughter)|grand[mp]a|granny|nan|brother|sister"
    r"|twin|aunt|uncle|cousin|niece|nephew|relative|colleague|neighbou?r|loved one|family member|dog|cat|pet|holder)"
)
_BODY = (
    r"(?:hands?|fingers?|thumbs?|palm|wrists?|arms?|elbow|shoulder|legs?|knees?|ankles?|foot|feet|toes?|hip|ribs?|head"
    r"|face|eyes?|nose|lips?|mouth|tongue|tooth|teeth|throat|neck|skin|scalp|chest)"
)
_HURTS = (
    r"(?:cut|slic\w+|gash\w*|broke\w*|crush\w+|trapp\w+|hit|struck|smash\w+|scratch\w+|pierc\w+|stabb\w+|chipp\w+"
    r"|twist\w+|bit|bitten|stung|sw[eo]ll\w*|numb|irritat\w+|itch\w*|burn\w*|pinch\w+|jamm\w+)"
)
_STAFF = r"(?:manager|supervisor|superior|boss|agent|operator|rep|advis[eo]r|employee|staff|person|some(?:one|body))"
_MY_DATA = (
    r"(?:(?:my|our)(?: (?:own|whole|entire|personal|private|customer|user|stored))* (?:data|account|profile|records)"
    r"(?! (?:plan|roaming|pack|bundle|allowance|pic|photo|number|manager|settings))"
    r"|(?:personal|private) (?:data|information|info|details)|all(?: of)? my (?:information|info|details)"
    r"|(?:everything|anything|data|information|info|details|records)(?: [\w']+){0,4}? (?:about|on|of) me"
    r"|(?:me|my [\w ]{1,25}?) from (?:all )?your (?:systems?|databases?|records|files|servers))"
)
_TOPICS = {
    "harm": (
        r"injur\w+|wounded|bleed\w*|bled|bruis\w+|blister\w*|scald\w+|fractur\w+|sprain\w*|concuss\w+|stitches"
        r"|(?<!not )hurt(?:s|ing)?|harmed|burn(?:ed|t)(?! out)|burns|burning|(?:degree|bad|nasty|chemical) burn",
        rf"{_HURTS}{_NEAR} (?:my|his|her|their|\w+'s)(?: \w+)? {_BODY}|(?:my|his|her|\w+'s) {_BODY}{_NEAR} {_HURTS}",
        r"(?:ca(?:ught|tch\w*)|on) fire|(?:start|caus)\w* a fire|(?:house|a) fire(?! \w)|flames|ablaze|explod\w+"
        r"|explosion|blew up|spark(?:s|ing)|(?:started|began|is|was|'s) smoking|smoke (?:is |was |started )?(?:com"
        r"|cam|pour)\w+|smell\w*(?: of| like)? (?:gas|smoke)|gas leak|carbon monoxide|fumes|electrocut\w+"
        r"|electric(?:al)? shock|(?:gave \w+|got) a (?:\w+ )?shock|(?:shock|zapp)ed (?:me|him|her|my)|unsafe"
        r"|dangerous|hazard\w*",
        r"chok(?:ed|ing)|swallow(?:ed|ing)|poison\w*|overdos\w+|allergic reaction|anaphyla\w+|a rash|hives|vomit\w*"
        r"|(?:threw|throwing) up|(?:made|making)(?: [\w']+){1,3} (?:ill|sick)|(?:got|been|fell|very"
        r"|seriously) (?:ill|sick)|unconscious|passed out|fainted|collapsed|seizures?|heart attack|a stroke"
        r"|chest pains?|(?:in|severe) pain|(?:not|trouble|difficulty|struggling to|stopped) breath\w+|ambulance"
        r"|paramedics?|hospitali[sz]\w+|(?:in|rushed to|taken to|went to|admitted to)(?: the)? (?:hospital|er|icu"
        r"|a&e|intensive care|urgent care)|emergency room|(?:medical|an) emergency(?! contact)|(?:an|car"
        r"|road) accident|car crash|terminal(?:ly)? ill\w*|cancer|hospice",
        r"suicid\w+|(?:kill|harm|cutt?)(?:ing)? (?:my|him|her)self|self[- ]harm\w*|(?:end|take|ending) my (?:own )?life"
        r"|end(?:ing)? it all|want to die|not want to (?:live|be alive|be here)|can not go on(?! \w)"
        r"|better off (?:dead|without me)|no reason to live|abus(?:e[ds]?|ive)|assault\w*|rap(?:ed|e)|attacked"
        r"|harass\w+|stalk\w+|threaten\w+|violen\w+|in danger|(?:hits|beats) me|not(?: feel)? safe",
    ),
    "a death": (
        r"pass(?:ed|ing) away|deceased|bereave\w+|funeral|memorial service|widow\w*|griev(?:e|ing)|grief|mourning"
        r"|miscarri\w+|stillb\w+|executor|executrix|probate|next of kin|no longer (?:with us|alive)|death|cremat\w+"
        r"|(?:was|were|been|got) killed|(?:he|she|who) (?:has |had |just |recently )*(?:died|passed|is dead|is dying)",
        rf"{_KIN}(?: [\w-]+,?){{0,3}}? (?:died|dying|is dead|passed(?! (?:me|it|the|a|his|her|my)\b))"
        rf"|(?:lost|losing|loss of|buried) (?:my|our|a|his|her) (?:\w+ )?{_KIN}(?!'s)|(?:my|our|her|his) late {_KIN}"
        rf"|{_KIN}'s (?:passing|estate|ashes)",
    ),
    "a legal threat": (
        r"(?:to|will|gonna|can|could|might|may|should|shall|i|we) sue (?:you|your|the|this|them|for|if|unless)"
        r"|(?:going to|gonna|i will|we will) sue|suing|sued|law ?suits?|litigat\w+|class action|small claims"
        r"|subpoena\w*|(?:my|our|an?) (?:lawyers?|attorneys?|solicitors?|barrister|(?:legal )?counsel)|lawyers"
        r"|lawyer up|legal(?:ly)? (?:action|proceedings|steps|advice|notice|rights|options|recourse|remed\w+|claim"
        r"|route|represent\w+)|(?:you|this|it|go|going|taken) to court|in court|court (?:order|action|case)|(?:press"
        r"|file)\w* charges|cease and desist|breach of contract|negligen\w+|illegal\w*|unlawful\w*|against the law"
        r"|(?:hold|held) \w* ?liable|ombudsman|trading standards|attorney general|better business bureau|bbb|ftc"
        r"|cfpb|consumer (?:protection|rights)|the (?:police|authorities|regulator)|police report"
        r"|report(?:ing)? (?:you|your company)",
    ),
    "a request about personal data": (
        r"gdpr|ccpa|cpra|hipaa|dsar|data (?:protection|breach|subject|deletion|erasure|privacy|portability)"
        r"|forget (?:about )?me|subject access|(?:right|want|like) to (?:be forgotten|erasure)|privacy (?:request"
        r"|rights?|complaint)|my privacy|account (?:deletion|closure)|(?:withdraw|revok)\w* (?:my )?consent"
        r"|stop tracking me|identity theft",
        r"(?:delet|eras|wip|purg|remov|destroy|clos|deactivat|terminat|anonymi[sz]|export|download|sell|sold|shar|leak"
        rf"|stop (?:us|process|stor|collect)|get rid|cop(?:y|ies) of|take)\w*(?: (?:of|all|down|any|the))* {_MY_DATA}",
        rf"{_MY_DATA}{_NEAR} (?:deleted|erased|wiped|purged|removed|destroyed|closed|gone|sold|shared|leaked)",
        r"(?:data|information|info|details|everything|what)(?: \w+){0,3}? you(?:'ve| have)? "
        r"(?:hold|have|keep|store|collect|know|got)\w* (?:about|on) me",
    ),
    "a wish for a person": (
        r"humans?(?! resources)|(?:real|live|actual|living) (?:person|people|agent|support|rep)|representative(?! of)"
        r"|(?:some(?:one|body)|anyone|person|whoever(?:'s| is)) (?:in charge|higher|senior|more senior|real)"
        r"|higher[- ]ups?|your (?:manager|supervisor|superior|boss)|escalate (?:this|it|me|my)|(?:this|it) escalated"
        r"|(?:not|no|stop|tired of|sick of|done|enough)(?: \w+){0,6}? (?:(?:ro|chat ?)?bots?|an? (?:ai|machine)(?! \w))"
        r"|(?:some(?:one|body)|person)(?: to)? (?:call|phone|ring) me|call me back",
        r"(?:(?:speak|talk|chat)\w*(?: \w+)? (?:to|with)|(?:transfer|connect|put|pass|hand)\w* (?:me"
        r"|us)(?: \w+)? (?:to|with)"
        rf"|get me|give me)(?: (?:an?|the|your|some|one of your))?(?: (?!my )\w+){{0,2}}? (?:{_STAFF}|support"
        rf"|customer service)",
        r"(?:want|need|demand|like|get|see|is there|where's|where is) (?:an?|the) (?:manager|supervisor|agent"
        r"|operator|person)",
        rf"^\W*(?:an? )?(?:{_STAFF}|customer service)(?:\W+(?:please|pls|now|{_STAFF}))*(?=\W*$)",
    ),
}
_NOT = re.compile(r"n't\b|(?<=\bcan)not\b|(?<=\bdo)nt\b")
_COMPILED = {topic: re.compile(rf"(?<![\w@])(?:{'|'.join(ways)})(?![\w@])") for topic, ways in _TOPICS.items()}


def sensitive_topic(message: Text, own: Sequence[str] = ()) -> str:
    """The topic that a message touches, or nothing. `own` are further phrases, in any case and word form."""
    return "one of the sensitive topics" if any(message.holds(text_of(one)) for one in own) else _topic_of(message.raw)


@lru_cache(maxsize=8192)
def _topic_of(text: str) -> str:
    plain = " ".join(text.lower().replace("\u2019", "'").split())
    plain = _NOT.sub(" not", plain.replace("can't", "cannot")).replace("'ll ", " will ")
    return next((topic for topic, pattern in _COMPILED.items() if pattern.search(plain)), "")
