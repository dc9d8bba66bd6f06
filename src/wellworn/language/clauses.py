"""The clauses with which people answer a read-back: a small grammar of English, and the tokens that it is written over.

A formula is a regular expression over whole tokens, so `very? good` is one or two words. `W` is any word, and `END`
is the end of a clause. Every repetition has a bound, so a match takes constant time.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from wellworn.language.english import word_set

Kind = Literal["yes", "okay", "content", "courtesy", "link", "restatement", "aside"]
"""`okay` may only acknowledge. `content` ("it's fine", "that's all") declines as often as it agrees."""


class Restated(NamedTuple):
    """What one clause of an answer repeats of the read-back."""

    verb: str
    phrase: tuple[str, ...]
    only: bool = False
    """Whether it rules out all else, as "I only want to" does."""
    sentence: int = 0


def _pairs(text: str) -> dict[str, str]:
    """From `meaning: spelling spelling; ...`, what each spelling means."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {spelling: meaning.strip() for meaning, spellings in entries for spelling in spellings.split()}


def _slips(word: str) -> Iterator[str]:
    """A word with a letter dropped, doubled or swapped. A wrong letter too often makes another word."""
    for at in range(1, len(word)):
        yield word[:at] + word[at] + word[at:]
        yield word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]
        if len(word) > 4:
            yield word[:at] + word[at + 1 :]


_OFTEN_MISTYPED = word_set(
    "absolutely ahead confirm confirmed correct definitely everything exactly good great okay perfect please proceed"
    " right sounds thanks that works yeah yes"
)
_SPELLINGS = {
    **{
        slip: word
        for word in sorted(_OFTEN_MISTYPED)
        for slip in _slips(word)
        if slip not in ("sound", "thank", "work")
    },
    **_pairs(
        "yes: y ya yah ye yea yeh yep yeps yepp yeap yup yas yest aye; okay: ok k kk okey oki okie;"
        "alright: allright alrighty righto; please: pls plz; thanks: thx thanx ty tks thankyou;"
        "you: u; no: nope nah naw; that is: thats thast; it is: it's; what is: whats; let us: lets let's; i am: im;"
        "do not: dont; can not: cannot can't cant; will not: won't wont; is not: isnt; never mind: nevermind nvm;"
        "that will: thatll; you are: youre; definitely: definately; madam: maam ma'am; and: &; want to: wanna;"
        "going to: gonna; 2: two; 3: three; 4: four; 5: five; 6: six; 7: seven; 8: eight; 9: nine; 10: ten;"
        "11: eleven; 12: twelve"
    ),
}
_MARKS = {"!": ".", "\n": ".", ";": ",", ":": ",", "\u2013": ",", "\u2014": ",", "-": ",", "\u2026": "."}
_CONTRACTIONS = {"ll": "will", "d": "would", "m": "am", "re": "are", "ve": "have"}
_TAKE_IS = word_set("everything he here how she that there what when where who")
_SMILES = re.compile(r"[:;]-?[)D](?!\w)|[\U0001f44d\U0001f44c\U0001f642\U0001f60a\U0001f600\U0001f64f\u2705\u2714]")
_SILENT = re.compile(
    r"[\"*#_`\u201c\u201d\ufe0f\U0001f3fb-\U0001f3ff]|(?<![^\W_])'|'(?![^\W_])|(?<=[a-z0-9])-(?=[a-z]{2})|(?<=[a-z])-(?=[a-z])"
)
_MINUS = re.compile(r"(?<![\w-])[-\u2212\u2013](?=[$\u00a3\u20ac]?\d)")
_AFTER_ID = re.compile(r"(?<=\bid):")
_TOKEN = re.compile(
    r"[$\u00a3\u20ac]?\d+(?:[.,:/-]\d+)*\w*%?|[^\W\d]++(?:-?\d\w*(?:-\w+)*|'[a-z]+)?|\n|\S",
)
_SUM = re.compile(r"[$\u00a3\u20ac]?\d[\d,]*(?:\.\d+)?")
_DRAWN_OUT = re.compile(r"([a-z])\1\1+")


def tokens(text: str) -> list[str]:
    """Words, figures and marks, each in one spelling: "Yup, thats $1,200.00!" is `yes , that is $1200 .`"""
    plain = _SILENT.sub(" ", _SMILES.sub(".", text).lower().replace("\u2019", "'")).replace("no longer", "nolonger")
    plain = _MINUS.sub("minus ", _AFTER_ID.sub(" ", plain))
    return [token for found in _TOKEN.findall(plain) for token in _spelled_out(found).split()]


@lru_cache(maxsize=20_000)
def _spelled_out(token: str) -> str:
    if _SUM.fullmatch(token):
        return token.replace(",", "").removesuffix(".00")
    if token.isalpha():
        token = _DRAWN_OUT.sub(r"\1", token)
    if usual := _SPELLINGS.get(token) or _MARKS.get(token):
        return usual
    word, _, ending = token.partition("'")
    if ending == "t":
        return f"{word.removesuffix('n')} not"
    if ending == "s":
        return f"{word} is" if word in _TAKE_IS else word
    return f"{word} {_CONTRACTIONS[ending]}" if ending in _CONTRACTIONS else token


def spaced(found: list[str]) -> str:
    """Tokens in the form that formulas match."""
    return "".join(f"{token} " for token in found)


def _formula(source: str) -> re.Pattern[str]:
    def translate(part: re.Match[str]) -> str:
        special = {"W": r"(?:[^\s,.?]\S* )", "END": r"(?=[,.?] |$)", "COMMA": "(?:, )", "(": "(?:"}
        return special.get(part[0]) or (f"(?:{part[0]} )" if part[0][0].isalnum() else part[0].strip())

    return re.compile(re.sub(r"\(\?P<\w+>|\(\?!|\(\?=|\{\d+,\d+\}|[\w%]+|\(|\s+", translate, source))


DETERMINERS = word_set("a an the my our your this that these those")
PRONOUNS = word_set("it them me us")
PREPOSITIONS = word_set("at by for from in into of on onto to using via with")
WHOLES = word_set("all both everything")
DEED_NOUNS = word_set(
    "action actions change changes detail details modification modifications plan process request requests"
    " transaction update updates"
)
"""What any deed may be called."""
THINGS = word_set("item items thing things")
FILLERS = word_set("ending id number")
"""Words that introduce a figure, and add nothing to it."""
LIGHT_VERBS = word_set(
    "apply arrange complete do execute finalise finalize finish get handle have initiate issue make place process put"
    " receive send start submit use"
)
"""Verbs that leave it to their object to say what is done."""
FINISHING_VERBS = word_set("arrange complete do execute finalise finalize finish make place process submit")
"""Those of them that need no more than "it"."""
CONTRARY_VERBS = word_set(
    "abort cancel close decline delay delete drop forget hold ignore keep leave pause postpone reject remove return"
    " reverse revert skip stop undo wait withdraw"
)
"""Verbs that call a deed off, unless they are the deed."""
RIDDING_VERBS = word_set("cancel close delete remove return")
SAME_DEEDS = _pairs("book: reserve; change: amend modify update; exchange: replace swap; buy: purchase; send: transfer")
TIMES = word_set(
    "monday tuesday wednesday thursday friday saturday sunday today tomorrow tonight yesterday morning afternoon"
    " evening noon midnight weekend january february march april june july august september october november december"
)
SPANS = word_set("second minute moment hour day night week fortnight month year while")
QUALIFIERS = word_set(
    "actually after again although another assuming before besides but different either else except extra few first"
    " half however if instead last later less maybe more never next no nor not once only or other otherwise part"
    " perhaps probably provided rather rest second separately some soon still then though too unless until when"
    " whether without"
)
"""Words that limit, delay or alter a deed, even when the read-back has them too."""

_HOW = "(100%|about|absolutely|all|completely|exactly|just|most|perfectly|pretty|quite|really|so|totally|very)"
_TRUE = "(accurate|approved|confirmed|correct|right|true|spot on|in order)"
_SPLENDID = (
    "(acceptable|amazing|awesome|brilliant|convenient|cool|excellent|fabulous|fantastic|good|great|ideal|lovely|nice"
    "|perfect|splendid|suitable|super|superb|sweet|terrific|wonderful)"
)
_PASSABLE = "(alright|all right|fine|okay)"
_GOOD = f"{_HOW}{{0,2}} ({_TRUE}|{_SPLENDID}|{_PASSABLE})"
_FACTS = "(arrangement|change|changes|details|info|information|plan|summary|terms)"
_THAT = (
    f"((all of?)? (the|these|those|that|this|your) above? {_FACTS} (you (have|gave|listed|provided)|listed)? above?"
    f" | all? {_FACTS}"
    "| all of? (that|this|it|those|these) | (that|this|it|these|those|they) all? | everything | all)"
)
_SEEMS = "(sounds|sound|looks|look|seems|seem|is sounding|is sounds)"
_WILL = "(will|would|should)"
_FOR_ME = "((for|with|by|to) (me|us))"
_I = "(i|we)"
_WANT = "(want|need|wish|would like|would love)"
_READ = "(described|discussed|listed|mentioned|outlined|planned|proposed|requested|said|stated|summarised|summarized)"
_GO_ON = "(go right? ahead|proceed|continue|carry on|move forward|go forward)"
_MAY = (
    f"(you (can|may) | we can | let us | {_I} (do|really|definitely)? {_WANT} you? to | (i am|we are) (ready|happy) to"
    " | you have my (approval|permission|consent|confirmation) to)"
)
_FINISHED = (
    "(done|finished|finalised|finalized|processed|completed|resolved|started|sorted out?|taken care of|over with)"
)
_DONE = "(END|(?=please|thanks|thank|and|now|yes))"
_THANKS = "(many? thanks | thank you | cheers | i really? (appreciate|do appreciate))"
_KINDNESS = (
    "(all of?)? (the|your|that|this)? (quick|prompt|kind|great|detailed)?"
    " (assistance|clarification|clarifying|confirming|checking|effort|everything|explaining|explanation|help|helping"
    "|info|information|patience|service|support|time|understanding|update|that|this|making"
    " (this|it) so? easy|being so? (helpful|patient|thorough)"
    "|(sorting|handling|arranging|doing|taking care of) (this|that|it) out?) me? out?"
    " ((with|on|in) (all? this|that|it|everything|me) matter?)? today?"
)

_FORMULAS: dict[Kind, tuple[str, ...]] = {
    "yes": (
        f"(yes|yeah) (?!right END) (is {_GOOD} {_FOR_ME}?)? | sure thing? | of course | for sure | by all means"
        f" | no problem END | why not END",
        "absolutely|affirmative|agreed|bingo|certainly|deal|definitely|exactly|indeed|perfectly|precisely",
        f"{_HOW}{{0,2}} (?!right|in)({_TRUE}|{_SPLENDID}) {_FOR_ME}?",
        f"({_THAT} (is|are|{_WILL} be))? {_GOOD} ({_FOR_ME} | to (go|proceed) further?)",
        f"{_THAT} (is|are|{_WILL} be) {_HOW}{{0,2}} ({_TRUE}|{_SPLENDID})",
        f"(that|this|everything) all? (is|{_WILL} be) {_HOW}? fine | {_FACTS} {_TRUE}",
        f"{_THAT}? {_SEEMS} ({_GOOD} | like a {_SPLENDID}? (plan|deal|idea) | like it {_WILL} work) {_FOR_ME}?",
        f"({_THAT} ({_WILL} (work|suit)|works|suits|work)"
        f" | works) (?!now|again) out? (me|us)? ({_GOOD}|{_HOW}? well|perfectly)?"
        f" {_FOR_ME}?",
        f"suits (me|us) (fine|well)? | (that|this) {_WILL} do nicely? {_DONE} | (good|great) (idea|plan)",
        f"(that|this|it) is {_HOW}? (what {_I} (want|wanted|need|needed|meant|said|asked for|would like|had in mind"
        f"|(am|are|was) looking for) (to do)? | the (one ({_I} {_WANT} END)?|(right|correct) W) | the plan)",
        f"(those|these) are the (ones|(right|correct) (ones|items|things)) {_DONE}",
        f"(that|this) is (exactly it|it exactly|the {_TRUE} {_FACTS}) {_DONE} | that {_TRUE} END",
        f"(it|that|{_I}) (sure|certainly) (is|do|does|would|will) END | {_I} (authorise|authorize) (it|that|this)",
        f"you have? (got|nailed) (it|that|this|everything|(all of?)? the {_FACTS}) all? {_TRUE}? (this time|again)?",
        f"you have ((it|that|everything) {_TRUE}|the {_TRUE} {_FACTS}) | you are {_HOW}? (right|correct) | you bet",
        "(approval|permission|consent) is? (granted|given) | you have my (approval|permission|consent|confirmation)",
        f"{_I} (do|also|hereby|explicitly|fully|can)? (confirm|agree|accept|approve|consent)"
        f" ((to|with)? {_THAT} {_DONE} | that (?!is) | what you just? said)?",
        f"please? (confirm|confirming|approve|accept|agree) (it|that|this)? ({_DONE} | to {_GO_ON})",
        f"(i am|we are) {_HOW}? ((sure|certain|positive) ((of|about) (that|it))?"
        " | (happy|fine|okay|good) with (that|this|it))",
        f"({_MAY}|{_I} (agree|confirm) to | {_I}? (authorise|authorize) you to)? just?"
        f" ({_GO_ON} | go for it | do (it|that|this|so)"
        f" | make it (so|happen) | get (it|this|that) (all|one)? {_FINISHED})"
        f" | please do {_DONE} | let us go",
        f"{_I} would (like|love) (that|it|to) {_DONE} | i want that {_DONE}",
    ),
    "okay": (f"{_HOW}? {_PASSABLE} | right | very well",),
    "content": (
        f"({_THAT} (is|are|{_WILL} be) {_HOW}? {_PASSABLE}) | (it is|that is)? all good",
        f"(that|this) (is|{_WILL} be|covers) about? (all|everything|it) ({_I} {_WANT}|i needed|for now|for today)?",
        "good? bye | goodbye | have a (good|great|nice|wonderful) (day|one)",
        f"that? makes (perfect|total)? sense | {_I} just? {_WANT} (it|this|that) (to be)? {_FINISHED} | i am ready END",
        "just (process|submit|finalise|finalize) (it|this|that) already? END",
        "((i am)? so? sorry|i (apologise|apologize)) for (the|any) (trouble|inconvenience|hassle|bother) END",
        "(i (look|am looking|will look|will keep an eye)|looking) (forward to|out for)"
        " (receiving|getting)? (it|(the|your|an|a|that|those)"
        " (confirmation email?|email|message|instructions|reply|update)) (with the? (instructions|details))?",
    ),
    "courtesy": (
        f"{_THANKS} (so|very){{0,2}} (much|a lot|a bunch|a million|again|kindly|in advance)? (for {_KINDNESS})?",
        f"i really? appreciate (it|{_KINDNESS}) | oh COMMA? right | much appreciated | got it | understood"
        f" | i (see|understand) END",
        f"(it is|that is|they are|{_I} (do|am|are|would)|you (can|may)) {_DONE}",
        "let me know if (you (need|require)|there is) (anything (else|more|further)?|(any|more|further|additional"
        "|other){1,2} (information|details)) (you need|needed)? from? me?",
        f"let me know (when|once) (it|that|this|everything) (is|has been) (done|complete|completed|processed) {_DONE}",
        f"as (you have?|{_I})? ({_READ}|confirmed|agreed) above? | (using|with) the details you (provided|listed|gave)",
        "as (soon|quickly) as (possible|you can) | asap | right away",
        "right? now | immediately | quickly | promptly | accordingly | for me | sir | madam",
    ),
    "link": (
        "COMMA|and|please|kindly|oh|ah|so|well|then END|in that case|hi|hello",
        f"go ahead and (?=proceed) | {_I} {_WANT} to confirm that (?={_I})",
        f"also COMMA? (?={_THANKS}) | just to confirm again? COMMA (?=(that|this) is the only)",
    ),
}
FORMULAS = tuple((kind, _formula(source)) for kind, sources in _FORMULAS.items() for source in sources)

_BREAK = (
    "(and|please|thanks|thank|i|we|is|are|sounds|looks|works|as|because|since|now|immediately|asap|quickly|promptly|accordingly"
    "|then END|(using|with) the details you"
    "|right away|for me|yes"
    "|that (is|works|sounds|would|will)|what|how|where|can|could|go ahead)"
)
_PHRASE = f"((?!{_BREAK})W){{1,30}}+"
_POLITELY = "((can|could|would|will) you (please|kindly)?)"
_FINE = "(i am|we are) (fine|okay)"
_ASKS = f"({_MAY} | {_POLITELY} | {_I} (agree|confirm) to | {_I}? (authorise|authorize) you to | {_FINE} to)"
POLITE_REQUEST = _formula(_POLITELY)
AGREES_TO = _formula(
    f"({_ASKS}? just? (go ahead and)? ({_GO_ON}|go) with"
    f" | {_I} (do|also|hereby|explicitly)? (confirm|accept|approve|agree (to|with))"
    f" | (i am|we are) (happy|fine|okay) with) (?P<phrase>{_PHRASE}) (?!is|are)"
)
"""Assent with an object: "proceed with the move"."""
COMMANDS = _formula(
    f"((?P<only>{_I} (only|just) {_WANT} to | {_I} {_WANT} to (only|just) | {_ASKS}? just | (i am|we are) only)"
    f" | {_ASKS}"
    f" | {_I} will (?=use|pay) | (i am|we are) (?=W (only|just)))?"
    f" (go ahead (and|to)?|proceed to)? (?P<verb>W) ((up|off) (?!to))? (?P<phrase>{_PHRASE})?"
)
"""A verb and what it acts on: "I would like to move it to Friday"."""
NAMES = _formula(
    f"(?P<lead>(?P<wish>({_I} {_WANT} to)? make sure that? ({_I} (get|receive))? (?=the|my)"
    f" | {_I} ((definitely|really|do)? {_WANT}|would? definitely? prefer|will take)"
    " | (i am (excited|happy) to (get|receive)|(i look|i am looking|looking) forward to (getting|receiving)?))"
    f" | which is | it is (?=just|only) | {_I} understand that?"
    f" | the (item|items|thing|things) (to be|{_I} {_WANT} to) (?P<verb>W) (is|are)"
    " | (the|my) reason (for the? W)? is | (you can)? (list|put|note|record|mark) the reason as | reason COMMA"
    " | (because|since|as) (it|they) (is|are|was|were))?"
    f" (?P<phrase>{_PHRASE})"
    f" (?P<praise>is the (correct|right) (one|W id) | is exactly? what {_I} (want|wanted|need|am looking for) END"
    f" | (is|are|sounds|looks) {_GOOD} {_FOR_ME}? | works {_FOR_ME}?)?"
)
"""Terms without a verb: "two weeks", "Friday is fine"."""
EQUATES = _formula(f"(?P<subject>{_PHRASE}) is (?P<phrase>{_PHRASE})")
"""A label and its value: "the day is Friday"."""
_WHERE = f"(((?=in|from|for|on)|to (?=the|this|that|my))(?P<phrase>{_PHRASE}))?"
_IN_IT = "((in|from|for) (the|this|that|my) (?P<whole>W) (?=that? i))?"
_TO_DO = (
    f"{_IN_IT} (that? {_I} ({_WANT}|wanted|needed))? ((to be?|that? (i am|we are)) (make|made|do|add|(?P<verb>W)))?"
    f" {_WHERE} (today|for now)?"
)
_THINGS = "(items|item|things|thing|ones|one|changes|change|modifications|modification|details)"
_OTHERS = f"(anything else|any (other|more|further) {_THINGS})"
NOTHING_ELSE = (
    _formula(
        f"((these|those|this|that) (is|are) (all of? the|the only) {_THINGS}"
        f" | the only {_THINGS} (?={_I} {_WANT} to W END)"
        " | (that|this) is (all|everything) (?=that? i)"
        f" | {_I} have (provided|listed|given you?|included) (everything|all the {_THINGS})"
        f" | ((there (is|are)|i have)? no (other|more|further) {_THINGS} "
        f" | (i do not have|there (is|are) not) {_OTHERS})"
        f" (are? needed|will be included)? | (there is|i have)? nothing else) {_TO_DO}"
    ),
    _formula(f"(these|those) are (?P<subject>the only? (2|3|4|5|6|7|8|9)? (items|things)) {_TO_DO}"),
    _formula(f"(?P<subject>{_PHRASE}) (is|are) the only {_THINGS} {_TO_DO}"),
    _formula(f"{_I} do not {_WANT} (to (make|(?P<verb>W)))? {_OTHERS} {_WHERE}"),
)
"""That the read-back left nothing out."""
HASTENS = _formula(f"{_MAY}? just? (go ahead and)? get (the|this|that) (?P<deed>W) {_FINISHED}")
FEELING = _formula(
    f"({_THANKS} (so|very){{0,2}} (much|again)? (for|(?=you|your|the|all)) | (i am|we are) (so|very|really)?"
    " (glad|grateful|relieved|thankful) | you (have been|are|were) (?=W{0,3} (helpful|kind|patient|help))"
    " | (it|that|this) (is|has been|was) (?=W{0,3} (relief|pleasure|help END)))"
    " (?P<words>W{1,24} END)"
)
"""Thanks or gladness. What it is for must be told in `PLEASANT` words, since "thanks for the discount" claims one."""
PLEASANT = word_set(
    "a able about accommodating all and answering asking assistance assisting attention be been being big care chat"
    " checking clarification clarifying clear clearing confirming could detailed details easier easy efficient effort"
    " everything excellent explaining explanation fast finding for friendly getting glad great guidance handling have"
    " hear help helpful helping huge in information into is it kind kindness know looking lot making matter me much my"
    " nice of on out patience patient pleasure processing professional prompt questions quick quickly really relief"
    " resolved resolving response service simple smooth so sort sorted sorting straightforward such summary support"
    " taking that the things this thorough through time to today understanding up us very walking was we with"
    " wonderful working you your"
)
UNWANTED = _formula(
    f"(because|since|as)? ({_I} (nolonger (need|want) (it|them|this|that) | do not (need|want) (it|them) (anymore"
    "|any more|any longer)) | (it|they) (is|are) nolonger needed)"
)
BY_MISTAKE = _formula("(because|since|as|the reason is that?)? (i|it was) (?P<verb>W) (it|them|this)? by mistake")

_BESIDES = "(also|plus|additionally|then|just|hey|by the way|one (more|last|other) (thing|question)|a? quick question)"
_AUX = "(is|are|was|were|do|does|did|will|would|has|have)"
_FACT = (
    "(address|addresses|confirmation|contact|cost|details|directions|email|information|info|instructions|link|location"
    "|name|number|numbers|phone|price|rating|receipt|steps|total|website)"
)
_PERSON = "(agent|human|manager|operator|person|representative|someone|somebody|supervisor)"
_REST = "((?!and|as soon as)W){0,16}"
_OPENING = f"({_BESIDES} COMMA?){{0,3}} please?"
_REQUEST = f"({_POLITELY} | {_I} also? {_WANT} you? to | (can|could|may) {_I} please?)? (also|just)?"
_HAS = "(have|has|offer|offers|serve|allow|provide|do|accept|play|feature|sell)"
INQUIRIES = tuple(
    _formula(f"{_OPENING} (?P<topic>({source}) {_REST})")
    for source in (
        f"(at|from|to|in|on)? (what|which (?!{_AUX}))"
        f" (?!about|if|for|now|then|ever|a|an|the|i|we|you|it|she|he|they|my|{_AUX} (you|i|we)) W",
        f"what about (?=(their|its|his|her|the) W? {_FACT})",
        f"(where|when) {_AUX} W | who (?!cares|knows|{_AUX} you) W",
        "how (big|costly|early|expensive|far|good|high|large|late|long|many|much|often|old|pricey|soon|well)",
        f"(do they|does (it|he|she|(the|this|that) W{{1,2}})) also? {_HAS} W",
        "((is|are|will) there | are (?!you|we|these|those|they|the|my|both|all) | will (i|we) (get|receive)) W",
        f"{_REQUEST} (tell (me|us)|let (me|us) know|know|find out|do you know) (if|whether)? W",
        f"({_REQUEST} (give|get|send|show|provide|find|have|share|look up|email|text) (me|us)? (with|over)?"
        f" | {_I} also? {_WANT}) ((the|those|their|its|his|her) ((?!for|to|at|in|new)W){{0,3}} | a|an)? {_FACT}{{1,2}}"
        " (END|(?=and|of|for|please|too|as well|as soon|there))",
        f"((and|also)? their|and the) W? {_FACT}",
        f"(do you have|{_I} will (need|require)) (the|a|their) W? {_FACT}",
        "how (can|do) (i|we) (contact|reach|find|get there|get to)",
    )
)
"""Requests for information."""
MEASURE = _formula("how (long|soon|much|many|far|expensive) | where (is|are) | when (will|does|do)")
"""Questions that have a topic without naming one."""
HOW_LONG = _formula(f"{_OPENING} (?P<topic>how (long|much longer) W{{0,4}} (before|until|till) (the|it|they) {_REST})")
CLOSED = _formula(f"{_AUX} (?!you) | W{{0,9}} (if|whether)")
"""Questions that are answered with yes or no."""
HOW_IT_IS_DONE = _formula("(have|has|need|needs|got) to (?!know) | (go|goes|going|sent) (to|on)? END")
WHICH = _formula("W? (what|which) (?P<noun>((?!is|are|was|do|does|did|will|would|am)W){1,3})")
FURTHER_TOPIC = _formula(
    f"also? (?P<topic>(if|whether) (they|there) W {_REST} | (their|its|his|her) W {_REST}"
    f" | the? W{{0,2}} {_FACT} {_REST})"
)
"""What may follow "and" in a question: "their name, and the address"."""
HANDOVER = _formula(
    f"{_OPENING} {_REQUEST} (get me|(transfer|connect|put) me through? (to|with)|(speak|talk) (to|with))"
    f" (a|an|the|your)? (real|live|human)? {_PERSON} {_DONE}"
)
MORE_TO_COME = _formula(
    f"{_I} also have (a few|a couple of?|some|several) (other|more) (things|requests)"
    f" ({_I} {_WANT} help with)? today? END"
)
ERRAND = _formula(
    f"{_OPENING} {_REQUEST} (?P<verb>book|cancel|check on?|close|find|list|look up|open|order|renew|reset|show me?"
    f"|track) (?P<topic>(my|me a) W {_REST})"
)
"""A second deed, with an object of its own."""
BEARING = (QUALIFIERS - {"last", "next", "soon", "or", "when"}) | word_set(
    "add alternative alternatives availability better bigger cancel cancellation catch change changed cheaper"
    " cheapest choice choices choose correct decide discount earlier exchange happen happens hold hurry keep larger"
    " longer make mean means meant mind mistake modify move must necessary one ones option options penalty point"
    " possible real really reason refundable repeat reverse right risk rush safe said say scam should skip smaller"
    " sooner stop supposed sure swap switch talking think undo upgrade use wait why wrong yet"
)
"""With one of these, a question may be about whether or how to do the deed."""
VAGUE = word_set("details info information more")
"""Asking for these, and no more, is asking about the deed."""
CHARGES = word_set("charge charged charges cost costs fee fees free pay price")
"""Whether there is one of these is a condition. How much it is, is not."""

REFUSAL = _formula(
    "((actually|sorry|i am sorry|oh|um|uh|hmm|well|wait|please|okay|on second thought|thanks|thank you|but)"
    " COMMA?){0,4}"
    " (no (?!problem|worries|doubt|objection|objections|idea|clue|changes|other|more|further|rush|one)"
    " | negative | never mind | forget (it|that|about it) | (stop|abort|cancel) (it|that)? (END|please)"
    " | (absolutely|certainly|definitely|of course) not | not (really|at all|quite|interested) END"
    f" | ({_THAT} (is|are))? (wrong|incorrect|not (right|correct|it|what i)) | (that|this|it) (does|will) not work"
    " | do not (END|do|proceed|bother|go|W (it|that|them|anything)) | i do not want (to|it|that|this)"
    " | i have? changed my mind | i would rather not | i (decline|refuse) | leave it (END|as|alone))"
)

INTERROGATIVE = _formula(
    "(what|which|where|when|who|whose|why|how|whether"
    f"|({_AUX}|can|could|may|should|shall|am) not? (i|we|you|they|he|she|there)"
    "|(is|are|was|does|did|will|would|can|could|has) not? (it|that|this|the|my|these|those)"
    "|tell (me|us)|let (me|us) know|to know|wonder|wondering|curious|question|any (idea|chance|news|update))"
)
ADDITION = _formula(
    "(also|additionally|plus|besides|another|separately|afterwards|after that|and then|as well|too END|by the way|btw"
    "|in addition|(more|last|other) thing|something else|while (you|i|we)|before (i|we|you)|my other|as for|regarding"
    f"|then (?!END)|{_PERSON})"
)
WISH = _formula(
    f"({_POLITELY}|(can|could|may) {_I} please?|{_I} (still|just|really)? ({_WANT}|have|am"
    f" (trying|looking|hoping)) you? to"
    f"|let us|please|kindly) just? (go ahead and)? (?P<verb>W) | {_I} (still|just|really)? {_WANT}"
)
"""How a request starts, when it does not start with its verb."""
CHOOSING_VERBS = word_set("choose do get go have make pick proceed put say select send take try use")
"""Verbs with which people give an answer: "let's go with the blue one"."""
REQUEST_VERBS = word_set("call check connect email explain find fix give help look remind renew show tell text track")

ASKS_FOR_YES = _formula(
    f"(({_SEEMS}|is (that|this|it|everything) all?) {_GOOD} | (that|this|it) (work|suit)"
    f" | do you (agree|accept|approve)"
    " | (need|have|give|get) (me|us)? your (confirmation|approval) | COMMA (alright|all right|agreed|true) END)"
)
