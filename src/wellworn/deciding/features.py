"""What guards see of a situation.

Stored guards refer to features by name, so a name must keep its meaning: add features, never redefine them.
A name with ": " in it ends in a word or value from the conversation, which learning keeps only if many users share it.
"""

from functools import cached_property

from wellworn.deciding.agreement import figures, points_of
from wellworn.deciding.mentions import Mentions
from wellworn.deciding.proposals import Proposal
from wellworn.deciding.recent_features import DEEDS, SAME_DEED, Talk, tool_stems
from wellworn.deciding.situation import Situation
from wellworn.language import english
from wellworn.language.consent import asks_consent
from wellworn.language.words import Stemmer, Text, name_words, snowball_stem, text_of
from wellworn.messages.model import JsonObject
from wellworn.messages.results import is_keyed_by_data, spelled, spellings
from wellworn.routines.guards import FIELD, Features, Guard, stemmer_of
from wellworn.routines.moves import Slot

SAID = "said: "
"""Words of the user's last message."""
UNPROMPTED = "unprompted: "
"""The same, unless the agent has just asked for one of the call's arguments."""
UNMET = "unmet: "
"""Words of the user that no result has held so far."""

_MOST_PLACES = 4


def fields_of(situation: Situation) -> list[str]:
    """The features for the fields of the latest result and of the writes before it, unless their keys are data."""
    return [
        f"{FIELD}{key}"
        for exchange in [*(one for one in situation.fresh[:-1] if one.write), *situation.last_batch[-1:]]
        for record in (exchange.value[:1] if isinstance(exchange.value, list) else [exchange.value])
        if isinstance(record, dict) and not is_keyed_by_data(record)
        for key in record
    ]


def _content_of(texts: list[Text]) -> frozenset[str]:
    return frozenset[str]().union(*(text.content for text in texts))


class Observer:
    """The features of one situation, and of each call or reply that is proposed in it."""

    def __init__(self, situation: Situation, stemmer: Stemmer = snowball_stem) -> None:
        self._situation, self._stemmer = situation, stemmer
        self._talk = Talk(situation, stemmer)
        self._mentions = Mentions(self._talk)
        self._met: dict[str, dict[str, float]] = {}
        self._called: dict[str, set[str]] = {}
        self._others: dict[Stemmer, Observer] = {}

    def for_guard(self, guard: Guard | None) -> "Observer":
        """The observer that makes the stems that a guard was fitted on."""
        if (stemmer := stemmer_of(guard)) is not self._stemmer and stemmer not in self._others:
            self._others[stemmer] = Observer(self._situation, stemmer)
        return self._others.get(stemmer, self)

    @cached_property
    def _for_calls(self) -> dict[str, float]:
        talk = self._talk
        return {
            **talk.state,
            **talk.worded("said", talk.last.content, 0.2, talk.last),
            **talk.worded("once said", talk.said, 0.1, *talk.requests),
            **talk.worded("unmet", talk.said - self._situation.returned, 0.05, *talk.requests),
            **talk.worded("wants", talk.doable & talk.said, 0.5, *talk.requests),
            **talk.worded("wants now", talk.doable & talk.last.content, 0.5, talk.last),
        }

    @cached_property
    def _unprompted(self) -> dict[str, float]:
        return self._talk.worded("unprompted", self._talk.last.content, 0.05, self._talk.last)

    @cached_property
    def reply(self) -> Features:
        """For a reply: what the user wants, and what of it is still open."""
        situation, talk = self._situation, self._talk
        done = frozenset[str]().union(*map(tool_stems, situation.succeeded))
        doable = talk.doable - done
        closing = talk.asked.sentences[-2:]
        return {
            **talk.state,
            **talk.worded("said", talk.last.content, 0.4, talk.last),
            **(talk.worded("once said", talk.said, 0.2, *talk.requests) if situation.fresh else {}),
            **talk.worded("asked", _content_of(closing), 0.2, *closing),
            **talk.worded("open", doable & talk.said, 0.7, *talk.requests),
            **talk.worded("open now", doable & talk.last.content, 0.7, talk.last),
            **talk.worded("open in read-back", doable & talk.asked.content, 0.7, talk.asked),
            f"fresh calls {min(len(situation.fresh), 3)}": 1.0,
            f"read-back of size {min(len(self._talk.asked.words).bit_length(), 9)}": 1.0,
            **dict.fromkeys(["request has a new name"] * (not self._talk.names <= situation.returned), 1.0),
            **dict.fromkeys(fields_of(situation), 0.0),
            **self._untouched(),
            **self._unfinished(),
        }

    def start(self, proposal: Proposal) -> Features:
        """For a job's start: whether it is the one that is wanted, and how much of it the talk has settled.

        Those with "own" or "rival" in their name mean the same for every job, so jobs learn them together.
        """
        dialogue, goal = proposal.dialogue, proposal.matter.goals[-1]
        said = [turn.text for turn in dialogue.turns if turn.by_customer]
        last = said[-1] if said else Text("")
        heard = dialogue.last.asked if dialogue.last and dialogue.last.asked else self._talk.asked
        closing = heard.sentences[-1] if heard.sentences else heard
        step = "reads" if proposal.moves else "asks" if isinstance(proposal.asks, Slot) else "reads back"
        earlier = sum(one.call.name == goal for one in self._situation.exchanges)
        wrote = sum(one.write for one in self._situation.exchanges)
        facts = [
            *(name for name in self._talk.state if not name.startswith(("deed", "user turn"))),
            f"job {step}",
            f"job done {min(earlier, 2)} times",
            f"talk after {min(wrote, 2)} writes",
            f"matter of {min(len(said), 4)} messages",
            *([f"slot {proposal.asks.var} is next"] if isinstance(proposal.asks, Slot) else []),
            *(["request has a condition"] if not english.CONDITIONS.isdisjoint(last.words) else []),
            *(["request agrees"] if not english.YES_WORDS.isdisjoint(last.words[:2]) else []),
            *(["request refuses"] if last.words[:1] and last.words[0] in ("no", "nope", "nah", "not") else []),
            *(["reply denies"] if any(point.denial for point in points_of(heard.raw)) else []),
        ]
        talk = [word for text in said for word in text.words]
        deeds = frozenset[str]().union(*(self._talk.deeds_in(text) for text in said))
        facts += [f"matter of {min(len(deeds), 3)} deeds"]
        facts += ["matter has a rival deed"] * any(dialogue.deeds.wanted_in(one.raw) == "rival" for one in said)
        facts += ["matter has a condition"] * ("if" in talk or "otherwise" in talk)
        facts += ["matter adds something"] * (not {"also", "another", "couple", "few", "both"}.isdisjoint(talk))
        facts += ["request changes its mind"] * (not {"actually", "instead", "wait"}.isdisjoint(last.words))
        facts += ["reply asks for a yes", f"job {step} after a question for a yes"] * asks_consent(heard.raw)
        facts += [f"model has spoken {min(sum(not turn.by_customer for turn in dialogue.turns), 4)} times"]
        facts += [f"job {step} just after a slot was named"] * ("a later slot named just now" in dialogue.signs)
        wishes = [self._talk.wishes(text, goal) for text in said]
        latest = next((one for one in reversed(wishes) if one), ())
        for where, found in (
            ("the request", wishes[-1] if wishes else ()),
            ("the latest wish", latest),
            ("the matter", {one for some in wishes for one in some}),
            ("the reply", self._talk.wishes(heard, goal)),
            ("the reply's end", self._talk.wishes(closing, goal)),
        ):
            facts += [f"{what} in {where}" for what in sorted(found)]
        return {
            **dict.fromkeys(facts, 1.0),
            **dialogue.signs,
            **self._talk.worded("said", last.content, 4 / max(len(last.content), 4) ** 0.75, last),
            **self._talk.worded("once said", _content_of(said[-3:-1]), 0.3, *said[-3:-1]),
            **self._talk.worded("asked", closing.content, 3 / max(len(closing.content), 4) ** 0.75, closing),
        }

    def _unfinished(self) -> dict[str, float]:
        """Signs that the last exchange agreed on more than the calls since then have done."""
        calls = [one.call.name for one in self._situation.fresh if tool_stems(one.call.name) & DEEDS]
        if not calls:
            return {}
        done = frozenset[str]().union(*map(tool_stems, calls))
        plurals = {f"{word}s" for word in name_words(calls[-1]) if not word.endswith("s")}
        several = not (english.SEVERAL | plurals).isdisjoint(self._talk.last.words)
        undone = self._talk.wanted[-1] - {SAME_DEED.get(word, word) for word in done}
        signs = {
            "several asked for and one done": several and len(calls) == 1,
            "deed of the request not done": bool(undone),
            "request has a new figure": bool(figures(self._talk.last.raw) - figures(self._talk.asked.raw)),
            "sum not yet told": not any(sign in self._talk.asked.raw for sign in "$\u00a3\u20ac"),
        }
        return {name: 1.0 for name, found in signs.items() if found}

    def _untouched(self) -> dict[str, float]:
        """Whether the talk named records of the kind that the last call was about, other than those acted on."""
        situation = self._situation
        features = {}
        for exchange in situation.last_batch[-1:]:
            for name, value in exchange.call.arguments.items():
                calls = [one.call for one in situation.exchanges if name in one.call.arguments]
                kind = {spelled(call.arguments[name]) for call in calls}
                acted = {spelled(call.arguments[name]) for call in calls if call.name == exchange.call.name}
                others = [text_of(other) for other in sorted(kind - acted)] if isinstance(value, str) else []
                for where, texts in (
                    ("read-back", [self._talk.asked]),
                    ("request", [self._talk.last]),
                    ("talk", self._talk.requests),
                ):
                    if any(text.holds(other) for text in texts for other in others):
                        features[f"another {name} in {where}"] = 1.0
                        if where != "talk":
                            features["another record in the last exchange"] = 1.0
                if any(reply.text.holds(other) for reply in situation.replies for other in others):
                    features[f"another {name} in replies"] = 1.0
        return features

    def call(self, tool: str, arguments: JsonObject, chance: float) -> Features:
        """For a call: where its values come from, and how the user spoke of them."""
        situation = self._situation
        earlier = [one for one in situation.exchanges if one.call.name == tool]
        features = {
            **self._for_calls,
            f"called {min(len(earlier), 4)} times": 1.0,
            f"called {min(sum(one.call.name == tool for one in situation.fresh), 2)} times just now": 1.0,
            "doubt about inputs": 4 * (1 - chance),
        }
        if not any(tool_stems(name) & self._talk.asked.content for name in arguments):
            features |= self._unprompted
        if tool not in self._called:
            self._called[tool] = {value for one in earlier for value in spellings(one.call.arguments)}
        features |= self._found(tool)
        if self._talk.loose_ids - text_of(" ".join(spellings(arguments))).stems:
            features["talk has another id"] = 1.0
        for value in spellings(arguments)[:8]:
            self._mentions.mention(features, "value", value)
            places = [place for one, place in situation.places_of(value) if one.call.name != tool]
            for place in places[:_MOST_PLACES]:
                self._mentions.place(features, place)
            if places:
                self._mentions.peers(features, places[0], self._called[tool])
        return features

    def _found(self, tool: str) -> dict[str, float]:
        """How much of the talk the tool's results so far hold: a search ends when it has met what was asked for."""
        if tool not in self._met:
            results = [one.result for one in self._situation.succeeded.get(tool, ())]
            others = [one.result.wording.stems for one in self._situation.exchanges if one.call.name != tool]
            said = self._talk.stems.difference(english.FUNCTION_WORDS, self._talk.doable, *others)
            counts = [sum(len(word) > 2 for word in said & one.wording.stems) for one in results]
            self._met[tool] = {}
            if counts:
                self._met[tool] = {"talk met": min(max(counts), 4) / 2, "talk met just now": min(counts[-1], 4) / 2}
                self._met[tool]["talk met by none"] = float(not any(counts))
                self._met[tool]["talk met better than before"] = float(counts[-1] > max(counts[:-1], default=0))
        return self._met[tool]
