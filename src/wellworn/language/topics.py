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
    r"(?:hands?|fingers?|thumbs?|palm|wrists?|arms?|elbow|shoulder|legs?|knees?|ankles?|foot|feet|toes?|hip|ribs?"
    r"|head|face|eyes?|nose|lips?|mouth|tongue|tooth|teeth|throat|neck|skin|scalp|chest)"
)
_HURTS = (
    r"(?:cut|slic\w+|gash\w*|broke\w*|crush\w+|trapp\w+|hit|struck|smash\w+|scratch\w+|pierc\w+|stabb\w+|chipp\w+"
    r"|twist\w+|bit|bitten|stung|sw[eo]ll\w*|numb|irritat\w+|itch\w*|burn\w*|pinch\w+|jamm\w+)"
)
_STAFF = (
    r"(?:manager|supervisor|superior|boss|agent|operator|rep|advis[eo]r|employee|staff|person|some(?:one|body)"
    r"|team lead(?:er)?)"
)
_MY_DATA = (
    r"(?:(?:my|our)(?: (?:own|whole|entire|personal|private|customer|user|stored))* (?:data|account|profile"
    r"|records)(?! (?:plan|roaming|pack|bundle|allowance|pic|photo|number|manager|settings))|(?:my )?(?:personal"
    r"|private) (?:data|information|info|details)|my (?:information|info|details)(?! of| for)|(?:everything|anything"
    r"|data|information|info|details|records)(?: [\w']+){0,4}? (?:about|on|of) me|(?:me|my [\w ]{1,25}?)"
    r" from (?:all )?your (?:systems?|databases?|records|files|servers))"
)
_TOPICS = {
    "harm": (
        r"injur\w+|wounded|bleed\w*|bled|bruis\w+|blister\w*|scald\w+|fractur\w+|sprain\w*|concuss\w+|stitches"
        r"|(?<!not )hurt(?:s|ing)?|harmed|burn(?:ed|t)(?! out)|burns|burning|(?:degree|bad|nasty|chemical) burn",
        rf"{_HURTS}{_NEAR} (?:my|his|her|their|\w+'s)(?: \w+)? {_BODY}|(?:my|his|her|\w+'s) {_BODY}{_NEAR} {_HURTS}",
        rf"(?:cut|bit|stung|crushed|struck) (?:my|our) {_KIN}(?!'s)|broke (?:my|his|her) back"
        r"|(?:allergy|asthma|panic) attack",
        r"(?:ca(?:ught|tch\w*)|on) fire|(?:start|caus)\w* a fire|(?:house|a) fire(?! \w)|flames|ablaze|explod\w+"
        r"|explosion|blew up|spark(?:s|ing)|(?:started|began|is|was|'s) smoking"
        r"|smoke (?:is |was |started )?(?:com|cam|pour)\w+|smell\w*(?: of| like)? (?:gas|smoke)|gas leak"
        r"|carbon monoxide|fumes|overheat\w+|scorch\w+|melt(?:ed|ing)|(?:was|is|of) smoke|flood(?:ed|ing)"
        r"|crashed into|brakes failed|slipped (?:on|and)|fell (?:off|down|over)|electrocut\w+|electric(?:al)? shock"
        r"|(?:gave(?: [\w']+){1,3}|got) a (?:\w+ )?shock|(?:shock|zapp)ed (?:me|him|her|my)|unsafe|dangerous"
        r"|hazard\w*",
        r"chok(?:ed|ing)|swallow(?:ed|ing)|poison\w*|overdos\w+|allergic reaction|anaphyla\w+|a rash|hives|vomit\w*"
        r"|(?:threw|throwing) up|(?:made|making)(?: [\w']+){1,3} (?:ill|sick)"
        r"|(?:got|been|fell|very|seriously) (?:ill|sick)|unconscious|passed out|fainted|collapsed|seizures?"
        r"|heart attack|a stroke|chest pains?|(?:in|severe) pain"
        r"|(?:not|trouble|difficulty|struggling to|stopped) breath\w+|ambulance|paramedics?|hospitali[sz]\w+"
        r"|(?:in|rushed to|taken to|went to|admitted to)(?: the)? (?:hospital|er|icu|a&e|intensive care|urgent care)"
        r"|emergency room|(?:medical|an) emergency(?! contact)|(?:an|car|road) accident|car crash"
        r"|terminal(?:ly)? ill\w*|cancer|hospice",
        r"suicid\w+|(?:kill|harm|cutt?)(?:ing)? (?:my|him|her)self|self[- ]harm\w*"
        r"|(?:end|take|ending) my (?:own )?life|end(?:ing)? it all|want to die|not want to (?:live|be alive|be here)"
        r"|can not go on(?! \w)|better off (?:dead|without me)|no reason to live|to live for|end(?:ing)? things"
        r"|abus(?:e[ds]?|ive)|assault\w*|rap(?:ed|e)|attacked|harass\w+|stalk\w+|threaten\w+|violen\w+|in danger"
        r"|(?:hits|beats) me|not(?: feel)? safe",
    ),
    "a death": (
        r"pass(?:ed|ing) away|deceased|bereave\w+|funeral|memorial service|widow\w*|griev(?:e|ing)|grief|mourning"
        r"|miscarri\w+|stillb\w+|executor|executrix|probate|next of kin|lost the baby"
        r"|(?:he|she|who) is no longer here|no longer (?:with us|alive)|death|cremat\w+|(?:was|were|been|got) killed"
        r"|(?:he|she|who) (?:has |had |just |recently )*(?:died|passed|is dead|is dying)",
        rf"{_KIN}(?: [\w-]+,?){{0,3}}? (?:died|dying|is dead|passed(?! (?:me|it|the|a|his|her|my)\b))"
        rf"|(?:lost|losing|loss of|buried) (?:(?:my|our|a|his|her) (?:\w+ )?)?{_KIN}(?!'s)"
        rf"|(?:my|our|her|his) late {_KIN}"
        rf"|{_KIN}'s (?:passing|estate|ashes)",
    ),
    "a legal threat": (
        r"(?:to|will|gonna|can|could|might|may|should|shall|i|we) sue (?:you|your|the|this|them|for|if|unless)"
        r"|(?:going to|gonna|i will|we will) sue|suing|sued|law ?suits?|litigat\w+|class action|small claims"
        r"|subpoena\w*|(?:my|our|an?) (?:lawyers?|attorneys?|solicitors?|barrister|(?:legal )?counsel)|lawyers"
        r"|lawyer up"
        r"|legal(?:ly)? (?:action|proceedings|steps|advice|notice|rights|options|recourse|remed\w+|claim|route"
        r"|represent\w+)|(?:you|this|it|go|going|taken) to (?:court|a judge)"
        r"|in court|court (?:order|action|case)"
        r"|(?:press|file)\w* charges|cease and desist|breach of contract|negligen\w+|illegal\w*|unlawful\w*"
        r"|against the law|(?:hold|held) \w* ?liable|ombudsman|(?:my|our) legal (?:team|department)(?= will| is|\W*$)"
        r"|this is (?:fraud|theft)|trading standards|attorney general|better business bureau|bbb|ftc|cfpb"
        r"|consumer (?:protection|rights)|the (?:police|authorities|regulator)|police report"
        r"|report(?:ing)? (?:you|your company)",
    ),
    "misuse of an account": (
        r"some(?:one|body)(?: else)?(?: has| had| is| just)* (?:sent|took|taken|stolen?|used|using|made|got into|logged"
        rf"|accessed|withdr[ae]wn?){_NEAR} (?:my|our) (?:\w+ )?(?:account|card|login|password)"
        r"|unauthori[sz]ed|(?:did not|never) authori[sz]e\w*|(?:was|been|got) hacked",
    ),
    "a request about personal data": (
        r"gdpr|ccpa|cpra|hipaa|dsar|data (?:protection|breach|subject|deletion|erasure|privacy|portability)|erasure"
        r"|forget (?:everything |all )?(?:about )?me"
        r"|(?:removed|deleted|erased|taken) (?:from|off) your (?:systems?|databases?|records)|subject access"
        r"|be forgotten|privacy (?:request|rights?|complaint)|my privacy|account (?:deletion|closure)"
        r"|(?:withdraw|revok)\w* (?:my )?consent|stop tracking me|identity theft"
        r"|personal (?:data|information) (?:do|have) you",
        r"(?:delet|eras|wip|purg|remov|destroy|clos|deactivat|terminat|anonymi[sz]|export|download|sell|sold|leak"
        r"|not shar|stop (?:us|shar|process|stor|collect)|get rid|cop(?:y|ies) of|take down)"
        rf"\w*(?: (?:of|all|down|any|the))* {_MY_DATA}",
        rf"{_MY_DATA}{_NEAR} (?:deleted|erased|wiped|purged|removed|destroyed|closed|gone|sold|shared|leaked)",
        r"(?:data|information|info|details|everything|what)(?: \w+){0,3}? you(?:'ve| have)? (?:hold|have|keep|store"
        r"|collect|know|got)\w* (?:about|on) me",
    ),
    "a wish for a person": (
        r"humans?(?! resources)|(?:real|live|actual|living) (?:person|people|agent|support|rep)|representative(?! of)"
        r"|(?:some(?:one|body)|anyone|person|whoever(?:'s| is)) (?:in charge|higher|senior|more senior|real)"
        r"|higher[- ]ups?|your (?:manager|supervisor|superior|boss)|escalate (?:this|it|me|my)|to escalate"
        r"|(?:can|could) (?:a person|someone else) help|transfer me(?! \W?\d)|(?:this|it) escalated"
        r"|(?:not|no|stop|tired of|sick of|done|enough)(?: \w+){0,6}? (?:(?:ro|chat ?)?bots?|an? (?:ai"
        r"|machine)(?! \w))|(?:some(?:one|body)|person)(?: to)? (?:call|phone|ring) me|call me back",
        r"(?:(?:speak|talk|chat)\w*(?: \w+)? (?:to|with)|(?:transfer|connect|put|pass|hand)\w* (?:me|us)"
        r"(?: \w+)? (?:to|with)|get me|give me)(?: (?:an?|the|your|some"
        rf"|one of your))?(?: (?!my )\w+){{0,2}}? (?:{_STAFF}|support|customer service)",
        r"(?:want|need|demand|like|get|see|is there|where's|where is) (?:an?|the)"
        r" (?:manager|supervisor|agent|operator|person)",
        rf"(?:^\W*|(?<=[.!?] ))(?:an? )?(?:{_STAFF}|customer service)(?:\W+(?:please|pls|now|{_STAFF}))*(?=\W*$|[.!?])",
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
