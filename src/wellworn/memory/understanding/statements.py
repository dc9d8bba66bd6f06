"""Sentences cut into statements that each say one thing, and can be understood alone."""

import re
from collections.abc import Iterator, Sequence

from wellworn.language.words import split_sentences
from wellworn.memory import topics

_OPENING = re.compile(
    r"(?i)(?:(?:also|and|but|oh|ok(?:ay)?|yes|yeah|yep|thanks|hi(?: there)?|hello(?: there)?|hey(?: there)?|well|so"
    r"|btw|plus"
    r"|by the way|just so you know|fyi|anyway|actually|honestly|sorry|um+|ugh|lol|guess what|for (?:the record|context)"
    r"|(?:please )?(?:remember|note|keep in mind|don't forget)(?: that)?|(?:did i mention|i forgot to (?:say"
    r"|mention)(?: that)?|i should mention|you should know)"
    r"(?: that)?|(?:it )?turns out(?: that)?|since|because|as(?= i\b| we\b| my\b)|given(?: that)?|though|although"
    r"|now that|(?:if|in case) (?:it|that)(?:'s| is)? (?:helps|matters|relevant|useful)"
    r"|no(?=,)|nope)\b[,:!]? +(?:- )?|[-*•] +|\d[.)] +)+"
)
_CLOSING = re.compile(r"(?i),? (?:by the way|btw|fyi|lol|haha|though|actually|just so you know|if that helps)(?=\W*$)")
_SUBJECT = r"(?:i|im|ive|we|my|our|he|she|his|her)\b"
_REQUEST = (
    r"(?:(?:can|could|would|will|do|should|is|are) (?:you|i|there|it|that)|what|which(?! is| was| i\b| means)|how|any"
    r"|(?:is|are|can|could|would|will|does|should)(?= [^,]{3,80}\?)|where (?:can|should|do)"
    r"|please|give me|suggest|recommend|tell me|help me)\b"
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
    rf"\b(?i:my|our|an?|one) ((?:[\w-]+ ){{0,2}}?(?i:{'|'.join(sorted(topics.ANYONE))}))\b"
    r"(?:(?:'s name is| is called| is named|,? called|,? named|,)? (?!I\b)([A-Z][a-z]+))?"
)
_PRONOUN = re.compile(r"(?i)(?:(?P<owner>his|her)|s?he)(?P<short>'s)?\b")

_LONGEST = 10
_HEDGE = re.compile(
    r"(?i)^(?:(?:oh|um+|well|hm+|probably|definitely|mostly|just|sure|it's|it is|that's|that would be|i'd say)\b[, ]*)+"
    r"|,? (?:is fine|works|will do|please|i think|i guess|thanks)$"
)
_YES_OR_NO = re.compile(
    r"(?i)(?:(?P<yes>yes|yeah|yep|yup|i do$|i am$)|no|nope)\b(?:,? i(?: am|'m| do| have| don't)(?: not)?$)?[,.! -]*"
    r"(?P<rest>.*)"
)
_WHOLE = re.compile(r"(?i)(?:i|im|we|my|our|he|she|his|her|they|you|why|what|not|none|nothing|no|never|skip|rather)\b")
_ASKING = re.compile(
    r"(?i)\b(?:what|which|where|when|who|how)\b.*|(?:^|(?<=, )|(?<=and ))(?:do|are|have) you\b.*|\byour\b.*"
)
_ASKING_IF_THEY_HAVE = re.compile(r"(?i)(?:\bdo you have|\bhave you got|^any) (?!.*\b(?:questions?|else|ideas?)\b)")
_HAD = re.compile(
    r"(?i)(?:(?:yes|yeah|yep)[,!]? )?((?:an?(?! few| lot| couple| bit)|one|two|three|four|five|\d+)"
    r" [\w ,'-]{2,60}?)[.!]*"
)
_THEIRS = {"your": "my", "you": "I", "yourself": "myself", "any": ""}
_PLACED = re.compile(r"(?i)(?:in|at|on|near|from|for|to|by|with|as|since|about|around)\b")
_FORMS = tuple(
    (re.compile(f"(?i){question}"), statement)
    for question, statement in (
        (r".*\b(?:call|address) you", "Call me {answer}"),
        (r"what do you do(?: for (?:a living|work))?", "I work as {answer}"),
        (r"how old are you", "I am {answer}"),
        (r"how old is (?P<it>your .+)", "{it} is {answer}"),
        (r"how many (?P<what>.+?) do you (?P<does>.+)", "I {does} {answer} {what}"),
        (r"where (?:do|did) you (?P<does>work|study)\b.*", "I {does} {at}{answer}"),
        (r"where do you (?P<does>.+)", "I {does} {in}{answer}"),
        (r"where are you (?P<does>from)", "I am {does} {answer}"),
        (r"where (?P<be>are|were) you (?P<does>.+)", "I {be} {does} {in}{answer}"),
        (r"where does (?P<it>your .+) (?P<does>\w+)", "{it} {does}s {in}{answer}"),
        (r"(?:what|who)(?:'s| is| are) (?P<it>your .+) (?P<does>called|named)", "{it} is {does} {answer}"),
        (r"(?:what|which|when|who|where)(?:'s| is) (?P<it>your .+)", "{it} is {answer}"),
        (r"(?:what|which|who) are (?P<it>your .+)", "{it} are {answer}"),
        (r"(?:what|which|who)\b.*? are you (?P<does>.+)", "I am {does} {answer}"),
        (r"(?:what time|when) do you (?P<does>.+)", "I {does} {at}{answer}"),
        (r"(?:what|which|who|how)\b.*? do(?:es)? (?P<it>you|your \w+) (?P<does>.+)", "{it} {does} {answer}"),
        (r"do you (?P<does>prefer|use|like) .+ or .+", "I {does} {answer}"),
        (r"(?P<it>your [\w' ]+?)(?:,? please)?", "{it} is {answer}"),
    )
)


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
    unlike = topics.MEN if pronoun[0].lower().startswith(("she", "her")) else topics.WOMEN
    known = [one for one in _PERSON.finditer(re.sub(r"(?i)\byour\b", "my", earlier)) if _noun(one) not in unlike]
    if not known:
        return None
    who = " ".join(filter(None, ("My", known[-1][1], known[-1][2])))
    rest = clause[pronoun.end() :]
    verb = " has" if re.match(r" (?:been|got|had)\b", rest) else " is"
    return who + ("'s" if pronoun["owner"] else verb if pronoun["short"] else "") + rest


def _noun(person: re.Match[str]) -> str:
    return person[1].split()[-1].lower()


# A short answer as a whole statement, made with the words of its question: "Where do you live?" "Lima.".


def completed(answer: str, asked: str) -> str | None:
    """None if the answer is a sentence already, or the question is not about the user."""
    questions = [one for one in split_sentences(asked.replace("\u2019", "'")) if one.endswith("?")]
    if questions and (had := _HAD.fullmatch(answer)) and _ASKING_IF_THEY_HAVE.search(questions[-1][-200:]):
        return f"I have {had[1][0].lower()}{had[1][1:]}."
    if not questions or not (found := _ASKING.search(questions[-1][-200:])) or answer.endswith("?"):
        return None
    question = re.sub(r"(?i),? (?:these days|now|currently|then|by the way)$", "", found[0].rstrip("? "))
    answer = _HEDGE.sub("", answer.rstrip(".! "))
    if not answer or len(answer.split()) > _LONGEST:
        return None
    if (closed := re.fullmatch(r"(?i)(do|are|have) you (?!.* or )(.+)", question)) and (
        reply := _YES_OR_NO.fullmatch(answer)
    ):
        if _WHOLE.match(reply["rest"]) or re.search(r"(?i)\b(?:me|else|it|this|that)\b", closed[2]):
            return None
        verb = {"do": ("", "do not "), "are": ("am ", "am not "), "have": ("have ", "have not ")}[closed[1].lower()]
        detail = f" ({reply['rest']})" if reply["rest"] else ""
        return f"I {verb[not reply['yes']]}{_mine(closed[2])}{detail}."
    if _WHOLE.match(answer) or _YES_OR_NO.fullmatch(answer) or re.search(r"(?i)\b(?:i|my|is|please)\b", answer):
        return None
    answer = re.sub(r"^(?:A|An|The|At|In|On|About|Near|From|By)\b", lambda word: word[0].lower(), answer)
    for form, statement in _FORMS:
        if parts := form.fullmatch(question):
            words = {name: _mine(value) for name, value in parts.groupdict().items()}
            words |= {"be": "was" if words.get("be") == "were" else "am"}
            words |= {word: "" if _PLACED.match(answer) else f"{word} " for word in ("in", "at")}
            return f"{statement.format(answer=answer, **words)}."
    return None


def _mine(words: str) -> str:
    return " ".join(filter(None, (_THEIRS.get(word.lower(), word) for word in words.split())))
