"""Example requests for a routine, with nothing in them that belongs to one user."""

from collections import Counter
from dataclasses import replace

from wellworn.language.words import Text
from wellworn.learning.drafts import Draft
from wellworn.learning.vocabulary import Vocabulary

_EXAMPLES = 3
_MOST_MOMENTS = 200
_LONGEST = 140


def with_examples(draft: Draft, vocabulary: Vocabulary) -> Draft:
    """The draft with the most typical of the messages after which the agent did its job."""
    requests = [moment.situation.requests[-1].text for moment in draft.moments[:_MOST_MOMENTS]]
    routine = draft.guarded.routine
    assert routine.when is not None
    if draft.segments:
        words = [Text(word) for word in routine.when.mentions]
        said = (
            sentence
            for one in draft.segments
            for it in one.said[: -1 if words else None]
            for sentence in it.text.sentences
        )
        requests = [one for one in said if any(map(one.affirms, words))][:_MOST_MOMENTS] or requests
    usual = Counter(word for request in requests for word in request.content)
    masked = {vocabulary.masked(_opening(request)).replace("….", "…") for request in requests}
    texts = [text for one in masked if len((text := Text(one)).content) >= 1 and "${" not in one]

    def typical(text: Text) -> float:
        return sum(usual[word] for word in text.content) / (len(text.words) + 3 * text.raw.count("…") + 4)

    chosen: list[Text] = []
    for text in sorted(texts, key=lambda one: (-typical(one), one.raw)):
        if len(chosen) < _EXAMPLES and all(len(text.stems ^ other.stems) > 3 for other in chosen):
            chosen.append(text)
    when = replace(routine.when, examples=tuple(text.raw for text in chosen))
    return replace(draft, guarded=replace(draft.guarded, routine=replace(routine, when=when)))


def _opening(request: Text) -> str:
    """As many whole sentences as fit."""
    opening = ""
    for sentence in request.sentences:
        if len(opening) + len(sentence.raw) > _LONGEST:
            break
        opening += f" {sentence.raw}"
    return opening.strip()
