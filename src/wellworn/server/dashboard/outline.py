"""When a routine starts and what it then does, in plain sentences. No I/O."""

from collections.abc import Iterable, Iterator, Sequence

from wellworn.messages.effects import Effects
from wellworn.routines import model
from wellworn.routines.effects import may_write
from wellworn.routines.model import Routine, Step, When

_FOLLOWS = {model.USER: "the user has written", model.CONSENT: "the user has said a plain yes to a read-back"}
_QUOTED = 2


def start(routine: Routine) -> str:
    if (when := routine.when) is None:
        return "It starts only when a person or an agent runs it, and never takes a turn in a conversation by itself."
    conditions = ", and ".join(_conditions(routine, when))
    said = f"It starts when {conditions}." if conditions else "It may start at any turn at which it has its inputs."
    if when.guarded:
        said += " Even then, it starts only if the conversation is like those in which the agent did the same."
    if when.examples:
        said += f" It is meant for messages such as {_either(map(_quoted, when.examples[:_QUOTED]))}"
    return said


def deeds(routine: Routine, effects: Effects) -> str:
    agreed = routine.when is not None and routine.when.follows == (model.CONSENT,)
    calls = list(_calls(routine.steps, agreed))
    writes = {step.tool for step, _ in calls if writes_with(routine, step.tool, effects)}
    unasked = {step.tool for step, agreed in calls if step.tool in writes and not agreed}
    kinds = {type(step) for step in routine.every_step}
    others = [step.routine for step in routine.every_step if isinstance(step, model.CallRoutine)]
    parts = [
        ("reads with {}", [step.tool for step, _ in calls if step.tool not in writes]),
        ("asks {}", ["the user"] * bool(kinds & {model.AskUser, model.Choose, model.Collect})),
        ("asks {}", ["the model"] * (model.AskModel in kinds)),
        ("runs {}", others),
        ("writes with {}, but only after a yes to a read-back", sorted(writes - unasked)),
        ("writes with {} without asking first", sorted(unasked)),
        ("replies {}", ["in the agent's name"] * (model.Say in kinds)),
    ]
    done = [form.format(_joined(names, "and")) for form, names in parts if names]
    said = f"It then {_joined(done, 'and', ';' if len(done) > 2 else ',')}." if done else "It calls and says nothing."
    return said if may_write(routine, effects) or others else f"{said} It changes nothing."


def writes_with(routine: Routine, tool: str, effects: Effects) -> bool:
    return may_write(Routine(routine.name, (), tools={tool: (routine.tools or {}).get(tool)}), effects)


def _conditions(routine: Routine, when: When) -> Iterator[str]:
    follows = (
        _FOLLOWS.get(one) or (one if one.endswith(" failed") else f"{one} has just returned") for one in when.follows
    )
    sources = (one.tools for one in routine.inputs.values() if one.required and one.source not in ("calls", "error"))
    used = dict.fromkeys(some for some in (*when.after, *sources) if some and not set(some) <= set(when.follows))
    earlier = (f"either {_either(some)}" if len(some) > 1 else some[0] for some in used)
    clauses = {
        "the user asks {}": _either(map(_quoted, when.requests)),
        "the user has mentioned {}": _either(map(_quoted, when.mentions)),
        "{}": _either(follows),
        "that read-back holds {}": _joined(map(_quoted, when.read_back), "and"),
        "it does not hold {}": _either(map(_quoted, when.not_read_back)),
        "it holds no unfamiliar {}": "word" if when.read_back_only else "",
        "the conversation has already used {}": _joined(earlier, "and"),
        "it has not yet used {}": _either(when.before),
        "{} is true": when.condition,
    }
    return (form.format(value) for form, value in clauses.items() if value)


def _calls(steps: Sequence[Step], agreed: bool) -> Iterator[tuple[model.CallTool, bool]]:
    """Each with whether every way to it leads through a yes."""
    for step in steps:
        match step:
            case model.Confirm():
                agreed = True
            case model.CallTool():
                yield step, agreed
                yield from _calls(step.on_error or (), agreed)
            case model.Decision():
                yield from _calls(step.if_true, agreed)
                yield from _calls(step.if_false, agreed)
            case model.ForEach():
                yield from _calls(step.steps, agreed)


def _quoted(text: str) -> str:
    return f"“{text}”"


def _either(names: Iterable[str]) -> str:
    return _joined(names, "or")


def _joined(names: Iterable[str], word: str, comma: str = ",") -> str:
    *others, last = list(dict.fromkeys(names)) or [""]
    return f"{f'{comma} '.join(others)}{comma.strip(',')} {word} {last}" if others else last
