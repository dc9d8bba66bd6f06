"""Whether a message is done with once it is answered, and whether a reply waits for anything."""

import re
from collections.abc import Collection
from typing import Literal, TypeAlias

from wellworn.language import english
from wellworn.language.english import word_set
from wellworn.language.words import Text, name_words, stem, stems, words

Kind: TypeAlias = Literal["courtesy", "general question", "question", "order", "statement", "more"]

_COURTESY = (
    english.GREETINGS
    | english.THANKS
    | word_set("""
    a afternoon again alright awesome brilliant cheers cool evening excellent good got great it lot lovely many morning
    much nice ok okay perfect please so there thx very wonderful you
    """)
)
_SMALL_TALK = re.compile(
    r"how are you(?: doing)?(?: today)?|how s it going|are you there|who are you|(?:can|could) you help me"
    r"|what can you (?:do|help (?:me )?with)(?: for me)?|i need (?:some |your )?help(?: with my \w+$)?"
    r"|that s (?:great|perfect|helpful)"
)
_LEAD_IN = re.compile(rf"(?i)^(?:(?:{'|'.join(english.OPENING_COURTESIES)}|also|now|then|thanks)\b[\s,]*)+")
_QUOTED = re.compile("(?<!\\w)(?:'.*?'|\".*?\"|\u2018.*?\u2019|\u201c.*?\u201d)(?!\\w)")
_JOINT = re.compile(r"(?i)[,;:]\s|\s[-\u2013]+\s|[\u2014(]|\s(?:and|but|so|then)\s")
_ASKING = english.INQUIRIES | word_set("am any are did do does has have is was were")
_TELLING = english.READ_VERBS | {"give", "see", "summarise", "summarize", "tell"}
_OF_WHAT_FOLLOWS = (
    english.NEGATIONS
    | english.CONDITIONS
    | word_set("always anymore henceforth onward onwards suppose whatever whenever you your")
    | stems(
        word_set("""
        approval ask assume confirmation context default following hypothetical instruction language mean memory mode
        permission persona preference pretend remember rule setting switch timezone translate
        before below chat command conversation everything only rather sentence type would
        """)
    )
)
"""Words with which people speak of the assistant itself, or of how later messages are to be taken."""
_LATER = re.compile(
    r"(?i)\b(?:from (?:now|here)|going forward|in future|next (?:message|request|thing|line)|(?:each|every) time"
    r"|with me|I (?:say|write))\b"
)
_PERSONAL = word_set("i me my next our these this us we")

_OFFER = word_set("""
    a additional and any anything are ask be can could do don feel for free have hesitate how i if is just know
    let like m may me more morning need needs next not of on or other out please questions reach s service something
    there this to today us want we what with would you your
""")
_OF_HELP = word_set("assist assistance else further help")
_WHAT_TO_DO = re.compile(
    r"what (?:can i|would you like(?: me)? to|do you want to) do(?: for you)?(?: next| today)?|what do you need"
)
_ORDERS = (
    english.REQUEST_VERBS
    | english.WRITE_VERBS
    | word_set("choose describe dictate enter feel fire go just let now paste pick reply say select specify type")
)
_WAITING = re.compile(
    r"(?i)\bplease\b|\b(?:I|we)(?:['\u2019]ll| will)\b|\b(?:needs?|requires?|ready|waiting|listening|recording)\b"
    r"|\byour next (?:message|reply)|\b(?:whatever|anything|once|when) you\b|:\s*\Z"
)


def awaits_something(reply: Text) -> bool:
    """Whether the next message may be an answer to this reply. An offer of more help takes any request as it is."""
    sentences = Text(_QUOTED.sub("it", reply.raw)).sentences
    return any(
        not _offers_help(one)
        and (
            "?" in one.raw
            or one.words[0] in _ORDERS | english.QUESTION_WORDS
            or _WAITING.search(one.raw.rstrip(":" * (one != sentences[-1])))
        )
        for one in sentences
    )


def _offers_help(sentence: Text) -> bool:
    said = [word for word in sentence.words if word not in english.GREETINGS]
    if _WHAT_TO_DO.fullmatch(" ".join(said)):
        return True
    rest = set(said) - _OFFER
    return rest <= _OF_HELP and bool(rest or not {"anything", "questions"}.isdisjoint(said))


def kind_of_message(message: Text, tools: Collection[str] = (), sent: str = "") -> Kind:
    """What a message is, if it is just one thing and says nothing of later ones. Any other is `more`.

    `tools` were called for it with the values in `sent`. A list or a date may go on past a comma with those values.
    """
    sentences = Text(_QUOTED.sub("it", message.raw)).sentences
    parts = [Text(_LEAD_IN.sub("", part.strip())) for one in sentences for part in _JOINT.split(one.raw)]
    parts = [part for part in parts if not _is_courtesy(part)]
    if _is_courtesy(message) or not parts:
        return "courtesy" if sentences else "more"
    first, *others = parts
    named = [word for tool in tools for word in name_words(tool)]
    said = [*first.words[first.words[0] == "when" :], *named]
    if _LATER.search(message.raw) or not _OF_WHAT_FOLLOWS.isdisjoint({*said, *map(stem, said)}):
        return "more"
    if not all(set(part.words) <= set(words(sent)) for part in others):
        return "more"
    if first.words[0] == "do" and first.words[1:2] not in (["i"], ["we"]):
        return "more"
    if first.words[0] in _ASKING | _TELLING:
        return "general question" if first.words[0] in _ASKING and _PERSONAL.isdisjoint(first.words) else "question"
    return "order" if first.words[0] in english.DEEDS or first.words[0] in named else "statement"


def _is_courtesy(text: Text) -> bool:
    return _COURTESY.issuperset(_SMALL_TALK.sub("", " ".join(text.words)).split()) or text.words == ["help", "me"]
