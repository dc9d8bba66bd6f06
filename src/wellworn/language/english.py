"""General knowledge of English, as data. Nothing here belongs to any line of business."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


READ_VERBS = _words(
    "browse calculate check compare compute count describe estimate fetch find get glob grep inspect list look lookup"
    " peek preview read retrieve search show think view"
)
WRITE_VERBS = _words(
    "activate add append apply approve archive assign cancel clear close commit confirm consume create deactivate"
    " delete deploy disable drop edit enable execute increment insert kill mark merge modify move patch pay pop"
    " publish purge put register reject remove rename replace reserve reset restart revoke save send set submit"
    " subscribe toggle unsubscribe update upload upsert void write"
)
WRITE_VERBS_OR_NOUNS = _words(
    "book charge deposit exchange forward issue lock post refund reply return run schedule start stop transfer"
)
DEEDS = WRITE_VERBS | WRITE_VERBS_OR_NOUNS
ID_WORDS = _words("code id no number ref reference")
READ_VERBS_OR_NOUNS = _words("check count estimate list preview view")
"""At the end of a name, these may be what another verb acts on."""
WRITE_PHRASES = frozenset({("check", "in"), ("check", "out"), ("check", "off"), ("get", "new"), ("get", "next")})
CONJUNCTIONS = _words("and or then")

FUNCTION_WORDS = _words(
    "a about after all also am an and any are as at be because been before being both but by can could d did do does"
    " for from had has have he her here him his how i if in into is it its just ll m may me might must my of on once"
    " or our out over re s shall she should so some such t than that the their them then there these they this those"
    " to too up us ve very was we well were what when where which while who whose why will with would you your yours"
)
NEGATIONS = _words("cannot neither never no none nor not nothing unable unfortunately without")
"""A word that ends in n't is read as "not"."""
QUESTION_WORDS = _words("how what where which why")
INQUIRIES = QUESTION_WORDS | {"when", "who", "whether"}
PEOPLE_IN_CHARGE = _words("human manager operator representative supervisor")
POSSESSIVES = _words("her his my our s their")
ADDITIONS = _words("additionally also another both but next other plus regarding")
OTHER_PEOPLE = _words(
    "aunt boss boyfriend brother client colleague cousin coworker dad daughter else father friend girlfriend"
    " grandfather grandmother he her his husband mom mother mum neighbor neighbour partner roommate she sister"
    " somebody someone son their uncle wife"
)
"""A value that follows one of these in its sentence may be another person's."""
EVERY = _words("all both each every everything few multiple several some two")
THANKS = _words("appreciate bye goodbye thank thanks")
CHANGES = _words("adjust change exchange modify replace swap switch update upgrade")
SEVERAL = _words("all both each everything these those three two")
PREPOSITIONS = _words("at back for from in on to using via with within")
DIRECTIONS = {"from": "from", "into": "to", "onto": "to", "to": "to"}
LEAD_INS = ("done!", "great", "ok", "okay", "please note that")
CONDITIONS = _words("assuming if once provided unless until when whether")

YES_WORDS = _words("absolutely affirmative agreed confirm confirmed correct ok okay proceed sure yeah yep yes yup")
ASSENT = _words(
    "accurate agree ahead appreciate assistance continue details everything exactly fine go good great help let like"
    " look much need now perfect please process right sound thank want work"
)
"""What a plain yes may hold besides the yes itself, function words, and words of the question that it answers."""
RESERVATIONS = _words(
    "actually additionally after also although another assuming before besides but change different else except first"
    " hold however if instead just later may maybe me might only or other perhaps plus provided rather should stop"
    " then though too unless until wait when whether"
)
"""Words that make a yes something other than plain."""
ASKING = _words("action answer reply request say")
"""Words that ask for a yes without saying to what."""
CONSENT_CUES = _words("ahead confirm correct like ok okay proceed right shall should sure want yes")
"""One of these makes a question a request for consent."""

OPENING_COURTESIES = (
    *_words("hello hey hi kindly please"),
    "can you",
    "could you",
    "good afternoon",
    "good morning",
    "i need to",
    "i need you to",
    "i want to",
    "i would like to",
    "i'd like to",
    "will you",
    "would you",
)
CLOSING_COURTESIES = ("please", "thanks", "thank you", "for me")
PLEASANTRIES = _words(
    "additional anything ask assist assistance bye certainly day else feel free further future glad good goodbye great"
    " happy help hesitate know let more need nice other please question reach sure thank today welcome wonderful"
)
"""A sentence made only of these and of function words is courtesy, and claims nothing."""

WISHES = _words("enjoy luck welcome")
"""A short sentence with one of these is courtesy too, whatever it wishes."""
OBLIGING = (
    "I'm glad I could",
    "I'm glad we could",
    "It was my pleasure",
    "I'd be happy to help",
    "I can certainly help",
)
"""So is one that starts like this, whatever it names."""
FILLERS = (
    "Can I help you with anything else?",
    "Let me know if you need anything else.",
    "I can help you with that.",
    "I would be happy to help.",
    "Thanks.",
)
"""What is said in passing."""
OFFERS = ("like me to", "shall I", "should I", "want me to")

FAILURE_OPENINGS = (
    "error",
    "exception",
    "traceback",
    "failed",
    "failure",
    "invalid",
    "unauthorized",
    "forbidden",
    "unable",
    "cannot",
    "can't",
    "sorry",
    "an error",
)
FAILURE_PHRASES = (
    "not found",
    "does not exist",
    "permission denied",
    "access denied",
    "timed out",
    "could not",
    "no such",
)
BACK_REFERENCES = _words(
    "additionally also alternatively and both but however it otherwise that therefore these they this those which"
)
"""A sentence that starts with one of these makes no sense without the one before it."""
REQUEST_VERBS = _words("give please provide share tell")
SYNONYMS = tuple(
    map(
        _words,
        (
            "assist assistance help",
            "authenticate identify verify verification",
            "change modify replace update",
            "complete initiate issue place process submit",
            "find found locate",
        ),
    )
)
GREETINGS = _words("hello hey hi sorry")
