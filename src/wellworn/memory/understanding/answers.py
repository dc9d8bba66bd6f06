"""A short answer as a whole statement, made with the words of its question: "Where do you live?" "Lima."."""

import re

from wellworn.language.words import split_sentences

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
