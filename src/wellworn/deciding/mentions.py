"""How the user spoke of a value, of the record that holds it, and of the others in its list."""

from wellworn.deciding.recent_features import SAME_DEED, Talk, worded
from wellworn.language.words import Text, text_of
from wellworn.messages.model import Json
from wellworn.messages.results import Place, spelled

_MOST_PEERS = 50
_LONGEST_NAME = 60


class Mentions:
    """Each method adds what it finds to the features of one call."""

    def __init__(self, talk: Talk) -> None:
        self._talk = talk
        self._lists: dict[tuple[int, tuple[str, ...]], tuple[set[str], set[str]]] = {}

    def mention(self, features: dict[str, float], what: str, name: str) -> bool:
        """Note who spoke of `name`, and in what words."""
        if len(name) > _LONGEST_NAME:
            return False
        phrase = text_of(name)
        if self._talk.asked.holds(phrase):
            features[f"{what} in read-back"] = 1.0
        if not (naming := [text for text in self._talk.requests if text.holds(phrase)]):
            parts = [text_of(word) for word in phrase.words if len(word) > 3] if len(phrase.words) > 1 else []
            phrase = next(
                (part for part in reversed(parts) if any(text.holds(part) for text in self._talk.requests)), phrase
            )
            if not (naming := [text for text in self._talk.requests if text.holds(phrase)]):
                return False
            features[f"{what} named in part"] = 1.0
        features[f"{what} named"] = 1.0
        if naming[-1] is self._talk.last:
            features[f"{what} named just now"] = 1.0
        if not what.startswith("outer"):
            talk = self._talk
            for text in naming:
                for sentence in text.sentences:
                    if sentence.holds(phrase):
                        features |= talk.worded("near", sentence.content - phrase.stems, 0.25, sentence)
                        features |= talk.worded("wanted for it", sentence.content & talk.doable, 0.8, sentence)
            for text in naming:
                features.update(worded("deed for it", self._deeds_around(text, phrase), 1.0))
            last = [sentence for sentence in naming[-1].sentences if sentence.holds(phrase)]
            for sentence in last:
                features |= talk.worded("last wanted for it", sentence.content & talk.doable, 0.5, sentence)
        return True

    def _deeds_around(self, text: Text, phrase: Text) -> set[str]:
        """The deed that the user named last before a phrase, and those that follow it with an "it"."""
        found = set()
        sequence = text.sequence
        deeds = [(at, SAME_DEED.get(word, word)) for at, word in enumerate(sequence)]
        deeds = [(at, word) for at, word in deeds if word in self._talk.deeds]
        for start in (at for at, word in enumerate(sequence) if word == phrase.sequence[0]):
            found.update([word for at, word in deeds if start - 25 < at < start][-1:])
            later = [(at, word) for at, word in deeds if start < at < start + 30][:1]
            found.update(word for at, word in later if not {"it", "them"}.isdisjoint(sequence[at + 1 : at + 3]))
        return found

    def place(self, features: dict[str, float], place: Place) -> None:
        if place.label:
            self.mention(features, "label", place.label)
        # A value in a list has no record of its own: the object around the list is the outer one.
        own = place.records[-1:] if place.path and place.path[-1] != "*" else ()
        outer = place.records[: len(place.records) - len(own)][-1:]
        for prefix, records in (("", own), ("outer ", outer)):
            for record in records:
                for key, value in record.items():
                    if isinstance(value, str) and value != place.value:
                        self.mention(features, prefix + key, value)
                        if len(value) < 20 and value.islower() and value.replace(" ", "").isalpha():
                            features[f"{prefix}{key} is: {value}"] = 0.7

    def peers(self, features: dict[str, float], place: Place, called: set[str]) -> None:
        """How the value stands among the others of its list: whether those were named, or fetched and fit the talk."""
        if not place.peers:
            return
        features[f"position {min(place.position, 4)}"] = 1.0
        features[f"one of {min(len(place.peers), 5)}"] = 1.0
        key = (id(place.peers), place.path)
        if key not in self._lists:
            values = {_beside(peer, place) for peer in place.peers[:_MOST_PEERS]}
            self._lists[key] = values, {value for value in values if self._talk.holds(text_of(value))}
        own = {spelled(place.value)}
        others, named = (values - own for values in self._lists[key])
        if named:
            features["another of its list named"] = 1.0
        fetched = len(others & called)
        features[f"{min(fetched, 3)} of its list fetched"] = 1.0
        if all(_beside(peer, place) in called for peer in place.peers[: min(place.position, _MOST_PEERS)]):
            features["next of its list"] = 1.0
        if place.position == len(place.peers) - 1:
            features["end of its list"] = 1.0
        if fetched == len(others):
            features["last of its list"] = 1.0


def _beside(peer: Json, place: Place) -> str:
    """The value that stands in `peer` where the place's own value stands in its element."""
    return spelled(peer.get(place.path[-1]) if isinstance(peer, dict) else peer)
