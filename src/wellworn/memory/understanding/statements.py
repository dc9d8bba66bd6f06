"""Sentences cut into statements that each say one thing, and can be understood alone."""

import re
from collections.abc import Iterator, Sequence

from wellworn.memory import people

_OPENING = re.compile(
    r"(?i)(?:(?:also|and|but|oh|ok(?:ay)?|yes|yeah|yep|thanks|hi(?: there)?|hello(?: there)?|hey(?: there)?|well|so"
    r"|btw|plus"
    r"|by the way|just so you know|fyi|anyway|actually|honestly|sorry|um+|ugh|lol|guess what|for (?:the record|context)"
    r"|(?:please )?(?:remember|note|keep in mind|don't forget)(?: that)?|(?:did i mention|i forgot to (?:say"
    r"|mention)(?: that)?|i should mention|you should know)"
    r"(?: that)?|(?:it )?turns out(?: that)?|since|because|as(?= i\b| we\b| my\b)|given(?: that)?|though|although"
    r"|no(?=,)|nope)\b[,:!]? +(?:- )?|[-*•] +|\d[.)] +)+"
)
_CLOSING = re.compile(r"(?i),? (?:by the way|btw|fyi|lol|haha|though|actually|just so you know|if that helps)(?=\W*$)")
_SUBJECT = r"(?:i|im|ive|we|my|our|he|she|his|her)\b"
_REQUEST = (
    r"(?:(?:can|could|would|will|do|should|is|are) (?:you|i|there|it|that)|what|which(?! is| was| i\b| means)|how|any"
    r"|where (?:can|should|do)|please|give me|suggest|recommend|tell me|help me)\b"
)
_BREAK = re.compile(
    rf"(?i);\s+|\s+(?:-|\u2013)\s+(?={_SUBJECT}|{_REQUEST})|\s*\u2014\s*|,? (?:and|but|so|because|since|though"
    r"|although|plus) "
    rf"(?=(?:now |these days )?{_SUBJECT}|{_REQUEST})|, (?={_SUBJECT}|{_REQUEST})"
)
_VERBS = (
    r"(?:live|work|have|drive|speak|love|like|hate|enjoy|prefer|play|own|run|use|teach|study|am|go|keep|manage|moved"
    r"|don't|never|can't|grew|just)"
)
_SECOND_VERB = re.compile(rf"(?i),? (?:and|but) (?=(?:now |also )?{_VERBS} )|, (?={_VERBS} )")
_APPOSITION = re.compile(r"(?i),? (?:and )?(?=(?:living|based) in |working (?:at|as|for) )|, (?:and )?(?=an? |\d\d\b)")
_INTRODUCED = re.compile(r"(?i)(?:i'm|i am|my name is|my name's) \S")
_AS_A = re.compile(r"(?i)(?:as|being) (an? (?!rule|result|matter|test|start|joke)[^,]{3,60}?)(?:,| (?=i\b)) ?(.*)")
_DEPENDENT = re.compile(
    r"(?i)(?:if|when(?:ever)?|unless|before|after|once|while|from now on|going forward|in|on|at|for|by|these days"
    r"|every)\b"
)
_PERSON = re.compile(
    rf"\b(?i:my|our|an?|one) ((?:[\w-]+ ){{0,2}}?(?i:{'|'.join(sorted(people.ANYONE))}))\b"
    r"(?:(?:'s name is| is called| is named|,? called|,? named|,)? (?!I\b)([A-Z][a-z]+))?"
)
_PRONOUN = re.compile(r"(?i)(?:(?P<owner>his|her)|s?he)(?P<short>'s)?\b")


def statements_in(sentences: Sequence[str], earlier: str = "") -> Iterator[tuple[str, str]]:
    """Each with its sentence. `earlier` is what was said just before, in which "she" may have been named."""
    for sentence in sentences:
        for clause in _clauses(sentence):
            if named := _with_its_person(clause, earlier):
                yield named[0].upper() + named[1:], sentence
            earlier = f"{earlier[-500:]} {clause}."


def _clauses(sentence: str) -> Iterator[str]:
    rest = _bare(sentence)
    if role := _AS_A.fullmatch(rest):
        yield f"I am {role[1]}"
        rest = role[2]
    start = 0
    for found in _BREAK.finditer(rest):
        part = _bare(rest[start : found.start()])
        joined: object = found[0].strip() == "and" and re.search(r"(?i)(?:^(?:my|our) \w+|^\w+|\b(?:with|me))$", part)
        joined = joined or (found[0].strip() == "and" and not re.search(r"\w \w+ \w|'", rest[found.end() :]))
        if not joined and not (_DEPENDENT.match(part) and found[0] == ", "):
            yield from _predicates(part)
            start = found.end()
    yield from _predicates(_bare(rest[start:]))


def _predicates(clause: str) -> Iterator[str]:
    """ "I live here and work there" says two things, each of which may change without the other."""
    if subject := re.match(r"(?i)(?:i|we)\b", clause):
        first, *others = _SECOND_VERB.split(clause)
        if len(first.split()) < 3 and "'" not in first:
            first, others = clause, []
    else:
        first, others = clause, []
    head, *beside = _APPOSITION.split(first) if _INTRODUCED.match(first) else [first]
    if len(head.split()) < 2 or head.lower() == "i am" or re.search(r"(?i)\b(?:now|currently|still|not|also)$", head):
        head, beside = first, []
    yield from filter(None, [head, *(f"I am {one}" for one in beside if one)])
    yield from (f"{subject[0]} {one}" for one in others if subject)


def _bare(text: str) -> str:
    text = _CLOSING.sub("", text.strip())
    return text[found.end() :] if (found := _OPENING.match(text)) else text


def _with_its_person(clause: str, earlier: str) -> str | None:
    """None if it is about a "he" or "she" who was not named."""
    if not (pronoun := _PRONOUN.match(clause)):
        return clause
    unlike = people.MEN if pronoun[0].lower().startswith(("she", "her")) else people.WOMEN
    known = [one for one in _PERSON.finditer(re.sub(r"(?i)\byour\b", "my", earlier)) if _noun(one) not in unlike]
    if not known:
        return None
    who = " ".join(filter(None, ("My", known[-1][1], known[-1][2])))
    rest = clause[pronoun.end() :]
    verb = " has" if re.match(r" (?:been|got|had)\b", rest) else " is"
    return who + ("'s" if pronoun["owner"] else verb if pronoun["short"] else "") + rest


def _noun(person: re.Match[str]) -> str:
    return person[1].split()[-1].lower()
