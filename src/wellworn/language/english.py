"""General knowledge of English, as data. Nothing here belongs to any line of business."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


READ_VERBS = word_set(
    "browse calculate check compare compute count describe estimate fetch find get glob grep inspect list look lookup"
    " peek preview read retrieve search show think view"
)
WRITE_VERBS = word_set(
    "activate add append apply approve archive assign cancel clear close commit confirm consume create deactivate"
    " delete deploy disable drop edit enable execute increment insert kill mark merge modify move patch pay pop"
    " publish purge put register reject remove rename replace reserve reset restart revoke save send set submit"
    " subscribe toggle unsubscribe update upload upsert void write"
)
WRITE_VERBS_OR_NOUNS = word_set(
    "book charge deposit exchange forward issue lock post refund reply return run schedule start stop transfer"
)
DEEDS = WRITE_VERBS | WRITE_VERBS_OR_NOUNS
ID_WORDS = word_set("code id no number ref reference")
READ_VERBS_OR_NOUNS = word_set("check count estimate list preview view")
"""At the end of a name, these may be what another verb acts on."""
WRITE_PHRASES = frozenset({("check", "in"), ("check", "out"), ("check", "off"), ("get", "new"), ("get", "next")})
CONJUNCTIONS = word_set("and or then")

FUNCTION_WORDS = word_set(
    "a about after all also am an and any are as at be because been before being both but by can could d did do does"
    " for from had has have he her here him his how i if in into is it its just ll m may me might must my of on once"
    " or our out over re s shall she should so some such t than that the their them then there these they this those"
    " to too up us ve very was we well were what when where which while who whose why will with would you your yours"
)
NEGATIONS = word_set("cannot neither never no none nor not nothing unable unfortunately without")
"""A word that ends in n't is read as "not"."""
AUXILIARIES = word_set("are can could did do does is may shall should will would")
QUESTION_WORDS = word_set("how what where which why")
INQUIRIES = QUESTION_WORDS | {"when", "who", "whether"}
PEOPLE_IN_CHARGE = word_set("human manager operator representative supervisor")
POSSESSIVES = word_set("her his my our s their")
GENDERED = word_set("he her him his she")
ADDITIONS = word_set("additionally also another both but next other plus regarding")
OTHER_PEOPLE = word_set(
    "aunt boss boyfriend brother client colleague cousin coworker dad daughter else father friend girlfriend"
    " grandfather grandmother he her his husband mom mother mum neighbor neighbour partner roommate she sister"
    " somebody someone son their uncle wife"
)
"""A value that follows one of these in its sentence may be another person's."""
EVERY = word_set("all both each every everything few multiple several some two")
EACH = word_set("all both each every everything")
THANKS = word_set("appreciate bye goodbye thank thanks")
CHANGES = word_set("adjust change exchange modify replace swap switch update upgrade")
BESIDES = word_set("additionally also another")
THE_REST = word_set("everything except remaining rest")
SEVERAL = word_set("all both each everything these those three two")
PREPOSITIONS = word_set("at back for from in on to using via with within")
DIRECTIONS = {"from": "from", "into": "to", "onto": "to", "to": "to"}
LEAD_INS = ("done!", "great", "ok", "okay", "please note that")
CONDITIONS = word_set("assuming if once provided unless until when whether")

YES_WORDS = word_set("absolutely affirmative agreed confirm confirmed correct ok okay proceed sure yeah yep yes yup")
ASSENT = word_set(
    "accurate agree ahead appreciate assistance continue details everything exactly fine go good great help let like"
    " look much need now perfect please process right sound thank want work"
)
"""What a plain yes may hold besides the yes itself, function words, and words of the question that it answers."""
RESERVATIONS = word_set(
    "actually additionally after also although another assuming before besides but change different else except first"
    " hold however if instead just later may maybe me might only or other perhaps plus provided rather should stop"
    " then though too unless until wait when whether"
)
"""Words that make a yes something other than plain."""
ASKING = word_set("action answer reply request say")
"""Words that ask for a yes without saying to what."""
CONSENT_CUES = word_set("ahead confirm correct like ok okay proceed right shall should sure want yes")
"""One of these makes a question a request for consent."""

OPENING_COURTESIES = (
    *word_set("hello hey hi kindly please"),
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
CLOSING_COURTESIES = ("please", "pls", "plz", "thanks", "thx", "thank you", "for me")
PLEASANTRIES = word_set(
    "additional anything ask assist assistance bye certainly day else feel free further future glad good goodbye great"
    " happy help hesitate know let more need nice other please question reach sure thank today welcome wonderful"
)
"""A sentence made only of these and of function words is courtesy, and claims nothing."""

WISHES = word_set("enjoy luck welcome")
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
BACK_REFERENCES = word_set(
    "additionally also alternatively and both but however it otherwise that therefore these they this those which"
)
"""A sentence that starts with one of these makes no sense without the one before it."""
REQUEST_VERBS = word_set("give please provide share tell")
SYNONYMS = tuple(
    map(
        word_set,
        (
            "assist assistance help",
            "authenticate identify verify verification",
            "change modify replace update",
            "complete initiate issue place process submit",
            "find found locate",
        ),
    )
)
OF_THE_PRESENT = word_set("current currently date datetime it now time timestamp today todays")
TELLING_THE_TIME = OF_THE_PRESENT | word_set(
    "and assume at context day for fyi in is local note of on reference remember right s system that the timezone user "
    "week your zone"
)
"""All that a sentence holds, besides the date itself, if it only says when now is."""
GREETINGS = word_set("hello hey hi sorry")

SUCCESSES = word_set(
    "acknowledged affected complete completed done executed finished ok okay processed succeeded success successful"
    " successfully true"
)
"""What any tool may say of a write that it has made."""
UNDOING = word_set("archive cancel clear close deactivate delete disable discard drop erase purge remove revoke void")
ALIKE_DEEDS = (
    UNDOING,
    word_set(
        "add book confirm create insert issue log make open place post record register reserve save schedule submit"
    ),
    word_set("apply assign change edit extend modify move rename renew reschedule save set store update write"),
    word_set("deliver email forward notify post publish reply send submit"),
    word_set("charge deposit issue pay refund send transfer"),
)
"""A tool may tell of its deed by any other verb of the same group."""
PAST_FORMS = {"made": "make", "paid": "pay", "put": "put", "reset": "reset", "sent": "send", "set": "set"}
PAST_FORMS |= {"bought": "buy", "sold": "sell", "written": "write", "wrote": "write"}
PLAIN_LINKS = word_set(
    "a all an and are at been for from has have in into is its now of on s the to was were with your"
)
"""The function words of a sentence that only states what was done."""
HEDGES = word_set("already although but however if instead once only though unless until would yet")
OBSTACLES = word_set(
    "abort approval attempt await block conflict decline denied deny draft dry error exceed exception expire fail"
    " failure forbidden hold ignore ineligible insufficient interrupt invalid late limit locked missing must partial"
    " partially pending permission preview queue refuse reject require retry revert review rollback rolled simulate"
    " skip sorry timeout try unauthorized unavailable unchanged unsuccessful wait warning"
)
"""One of these takes back what a result has said of success."""
OF_A_CALL = word_set("action call command execution function invocation operation request run task tool user")
