"""Which of a user's sentences are their own, and meant. What is pasted, quoted, supposed, played or joked is not.

To lose a fact costs less than to take on a stranger's, so where a message brings in other words, all that follows goes.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wellworn.language.words import LONGEST_TEXT
from wellworn.memory.understanding.classifier import LASTING, Shares, classify
from wellworn.memory.understanding.judging import log_odds
from wellworn.messages.model import Message, User

_MOST_SENTENCES = 60
"""Of one message. So long a text is seldom one's own, and each sentence costs an embedding."""
_GAP = "\ufffc"
_SET_APART = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<([\w-]+)[^<>]*>.*?(?:</\1>|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE
)
_IN_QUOTES = re.compile(r"\"[^\"]*(?:\"|\Z)|“[^”]*(?:”|\Z)|«[^»]*»|(?<![\w])'(?:[^'\n]|(?<=\w)'(?=\w))+'(?!\w)")
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|im|my|me|we|our|always|never)\b")
_HEADER = re.compile(
    r"(?im)^[ \t]*(?:(?:from|subject|to|sent|cc):\s|[-_=]{3,}|(?:begin )?forwarded message|fwd?:|on .{5,120} wrote:"
    r"|\[?\d[\d/.,: -]{3,22}(?:[ap]m)?\]?[ -]*[\w ]{1,30}:\s)"
)
_SALUTATION = re.compile(
    r"(?m)^[ \t]*(?:(?i:dear\b|to whom it)|(?i:hi|hello|hey|good \w+)(?:,? [\w.]+){0,3}[,!]?[ \t]*$)"
)
_SIGNATURE = re.compile(
    r"(?m)(?:^|(?<=[.!?] ))[ \t]*(?:(?i:(?:best|kind|warm|many|with|yours|all the)? ?(?:regards|wishes|sincerely"
    r"|faithfully"
    r"|truly|best|thanks|thank you|cheers|love|warmly|yours))(?:,\s*|[.!]?[ \t]*\n\s*)|(?:--?|\u2014|\u2013|~)\s*)"
    r"(?!I\b)[A-Z][\w.'-]*(?: [A-Z][\w.'-]*){0,3}[ \t]*(?:$|,(?= [A-Z]\w))|^Sent from my "
    r"|\A(?:Hi|Hello|Hey) [A-Z]\w+,(?s:.*)[.!?]\s+(?!Thanks|Cheers|Please|Help)[A-Z][a-z]+\s*\Z"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|vs)\.)(?<!Mrs\.)(?<!\.\w\.)\s+|\s*\n\s*")
_SUPPOSING = re.compile(
    r"(?i)(?:^|[,;] )(?:(?:ok(?:ay)?|so|now|just|and|but),? )*(?:suppos(?:e|ing)|imagine|assum(?:e|ing)|what if"
    r"|say(?= i\b| we\b)"
    r"|let'?s (?:say|assume|suppose|imagine)|in theory|for (?:example|instance|the sake of))\b|\bhypothetical"
    r"|(?:\bif|^when|^once) (?:i|we)\b.*\b(?:i|we)(?:'d|'ll| would| will| could)\b"
    r"|\bdream(?:t|ed)\b(?! of)|\bhad a dream"
    r"|\bin (?:my|the|this|a) (?:novel|story|dream|screenplay|game|campaign|scenario|parallel \w+|past life)\b"
)
_REPORTING = re.compile(
    r"(?i)(?<!\bi )(?<!\bwe )(?<!\byou )(?<!that )(?<!have )(?<!'ve )\b(?:said|says|wrote|writes|texted|told (?:me"
    r"|us)|claims?"
    r"|claimed|thinks?|thought|assumes?|insists?|reads|goes|was like)\b[,:]? (?:that )?(?:i|my|we|our)\b(?! should"
    r"| need)|\baccording to\b"
    r"|\bhow (?:do|would|can) (?:you|i) (?:say|write|spell)\b|^translate\b"
)
_JOKING = re.compile(
    r"(?i)\b(?:(?:just|only|was|am|i'm) (?:kidding|joking)|j/?k|said no ?one ever|sarcas(?:m|tic)|a (?:lie"
    r"|joke)\b(?! about)"
    r"(?<!me a joke))\b|(?<!\S)/s\b|🙄|🙃|^(?:yeah,? right|oh,? (?:sure|great|joy))\b"
    r"|(?:\.\.\. ?not|^not(?: really)?)\W*$"
)
_IN_EARNEST = re.compile(
    r"(?i)\b(?:out of character|ooc|in real life|irl|for real|seriously|back to (?:reality|normal)"
    r"|(?:stop|end|enough|done with)(?: \w+){0,2} (?:role-? ?play\w*|game|pretending|scene))\b"
)
_SURE, _WARY = 0.5, 0.25
_FOREIGN, _FOREIGN_ALONE = -1.0, 1.0
"""Log odds: for several sentences, and for one, which has less room for a frame."""
_BEFORE, _AFTER = 120, 60
_MAY_BE_FRAMED = re.compile(r"(?i)\w\W+(?:i|im|my|we|our)\b|[.!?] \w")
_LABELLED = re.compile(r"(?P<label>[^:]{1,160}):(?:\s+(?P<rest>.*))?", re.DOTALL)
_REPEATING = re.compile(r"(?i)\bi(?:'ve| have)?(?: already)? (?:told|said|asked)\b")
"""Such a label stays, since it marks a correction."""
_POINTING = re.compile(r"(?i)\b(?:this|these|following|below|here)\b")
_LEADING = re.compile(r"(?i)(.{3,160}?)(?:,| -| \u2013| ?\u2014) ?(?=(?:i|my|we)\b)")


@dataclass(frozen=True, slots=True)
class _Heard:
    sentences: list[str]
    announces: bool = False
    """Whether the next message will be the text that this one speaks of."""
    playing: bool = False
    takes_back: bool = False


def own_sentences(messages: Sequence[Message]) -> dict[int, list[str]]:
    """For each of the user's messages, by its position."""
    own: dict[int, list[str]] = {}
    before, last = _Heard([]), None
    for at, message in enumerate(messages):
        if not isinstance(message, User):
            continue
        text = message.text[:LONGEST_TEXT].replace("\u2019", "'").replace("\u2018", "'").replace("\r\n", "\n")
        if before.playing and not (ended := _IN_EARNEST.search(text)):
            own[at] = []
            continue
        heard = _hear(text[ended.start() :] if before.playing and ended else text)
        if heard.takes_back and last is not None:
            own[last] = []
        own[at], before, last = [] if before.announces else heard.sentences, heard, at
    return own


def not_their_own(own: Mapping[int, list[str]], stating: Iterable[tuple[int, str]]) -> set[tuple[int, str]]:
    """Those in which the inference model hears another voice after all. Without the model, there are none.

    Each is the position of a message, and those of its `own` words that state a fact. Such words are judged with what
    is around them, unless they follow straight on others, whose voice they then share.
    """
    texts = {at: " ".join(sentences) for at, sentences in own.items()}
    placed = sorted((at, max(texts[at].find(words), 0), words) for at, words in stating)
    around, ends = {}, set()
    for at, start, words in placed:
        seen = texts[at][max(0, start - _BEFORE) : start + min(len(words), _BEFORE) + _AFTER]
        if (at, start - 1) not in ends and _MAY_BE_FRAMED.search(seen):
            around[at, start] = seen, ""
        ends.add((at, start + len(words)))
    odds = log_odds("foreign", list(around.values())) or []
    begins: dict[int, int] = {}
    for (at, start), one in zip(around, odds, strict=False):
        if one > (_FOREIGN if len(own[at]) > 1 else _FOREIGN_ALONE):
            begins.setdefault(at, start)
    return {(at, words) for at, start, words in placed if at in begins and start >= begins[at]}


def sentences_of(text: str) -> list[str]:
    """As people type them, who need not begin one with a capital."""
    return [one for one in map(str.strip, _SENTENCE_END.split(text)) if one]


def _hear(text: str) -> _Heard:
    text = _SET_APART.sub(f"\n{_GAP}\n", text)
    text = _IN_QUOTES.sub(lambda found: _GAP if _is_speech(found[0]) else found[0], text)
    text = _before_any_letter(text)
    sentences = sentences_of(text)[:_MOST_SENTENCES]
    own: list[str] = []
    takes_back = False
    for at, sentence in enumerate(sentences):
        labelled = _LABELLED.fullmatch(sentence)
        opening = labelled["label"] if labelled else sentence
        sort = classify("sort", opening)
        leading = classify("sort", found[1]) if (found := _LEADING.match(opening)) else sort
        if max(sort.of("playing"), leading.of("playing")) > _SURE:
            return _Heard(own, playing=True)
        if _JOKING.search(sentence) or sort.of("jest") > _SURE:
            if not _FIRST_PERSON.search(_JOKING.sub("", sentence)) or len(sentence.split()) < 8:
                takes_back, own = takes_back or not own, []
            continue
        if _SUPPOSING.search(sentence) or _REPORTING.search(sentence):
            break
        brings = bool(labelled and labelled["rest"]) or leading is not sort
        later = " ".join(sentences[at + 1 :])
        doubt = _WARY if labelled or ((brings or later) and _POINTING.search(opening)) else _SURE
        foreign = max(one.of("quoting", "playing") for one in (sort, leading)) > doubt
        if foreign or (labelled and not _is_own_label(opening, sort)):
            if brings or _GAP in text or (later and (labelled or not own or _FIRST_PERSON.search(later))):
                break
            return _Heard([], announces=not own)  # It speaks of what came before it, or else of what is to come.
        if _GAP not in sentence:
            leads = labelled and sort.of("lead") > _WARY and not _REPEATING.search(opening)
            own.append(labelled["rest"] or "" if labelled and leads else sentence)
    return _Heard([one for one in own if one], takes_back=takes_back)


def _is_speech(quoted: str) -> bool:
    """A title or a term in quotes is a part of the user's sentence."""
    return len(quoted.split()) > 6 or (len(quoted.split()) > 2 and bool(_FIRST_PERSON.search(quoted)))


def _is_own_label(label: str, sort: Shares) -> bool:
    """What follows a colon is the user's only on evidence: "Update:", or a statement of theirs."""
    if len(label.split()) <= 2 and label.istitle():
        return sort.of("lead") > _SURE
    return sort.of("lead", "talk", *LASTING) > _SURE


def _before_any_letter(text: str) -> str:
    starts = [found.start() for found in [_HEADER.search(text)] if found]
    salutation = _SALUTATION.search(text)
    if signature := _SIGNATURE.search(text):
        starts.append(salutation.start() if salutation and salutation.start() < signature.start() else 0)
    elif salutation and (salutation.start() > 0 or salutation[0].strip().lower() == "dear"):
        starts.append(salutation.start())
    return f"{text[: min(starts)]}\n{_GAP}" if starts else text
