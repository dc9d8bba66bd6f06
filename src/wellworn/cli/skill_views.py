"""Skills, for a person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wellworn.cli.common import counted, out, printable

if TYPE_CHECKING:
    from wellworn.skills.model import Learned, Skill, Verdict


def print_list(skills: Sequence["Skill"]) -> None:
    width = max(len("Skill"), *(len(skill.name) for skill in skills))
    out.print(f"{'Skill':<{width}}  Version  {'State':<10}  {'Success':<14}  Description", style="bold")
    for skill in skills:
        version = str(skill.version) if skill.version == skill.latest else f"{skill.version} of {skill.latest}"
        description = printable(skill.description, width=60)
        out.print(f"{skill.name:<{width}}  {version:<7}  {skill.state:<10}  {_success(skill):<14}  {description}")


def print_details(skill: "Skill", versions: Sequence["Skill"], files: Sequence[str]) -> None:
    out.print(standing(skill), style="bold")
    out.print(printable(f"{skill.description}\n\n{skill.instructions}\n\nFiles: {', '.join(files)}\n"))
    out.print(f"Version  {'State':<10}  {'Added':<10}  {'Origin':<7}  {'Tests':<7}  Uses  Success", style="bold")
    for one in versions:
        tests = {None: "not run", True: "passed", False: "failed"}[one.passed] if one.tests else "none"
        out.print(
            f"{one.version:>7}  {one.state:<10}  {one.created:%Y-%m-%d}  {one.origin:<7}  {tests:<7}  "
            f"{one.uses:>4}  {_success(one)}"
        )


def standing(skill: "Skill") -> str:
    state = {"draft": "a draft", "disabled": "not enabled"}.get(skill.state, skill.state)
    reason = f": {printable(skill.deprecated).rstrip('.')}" if skill.deprecated else ""
    return f"Version {skill.version} of {skill.name} is {state}{reason}."


def print_verdicts(verdicts: Sequence["Verdict"]) -> None:
    for verdict in verdicts:
        out.print(f"{'passed' if verdict.passed else 'FAILED'}  {printable(verdict.name, width=100)}")
        for line in verdict.detail.splitlines():
            out.print(f"        {printable(line)}")


def print_learned(learned: "Learned") -> None:
    if learned.drafted:
        names = ", ".join(skill.name for skill in learned.drafted)
        out.print(f"\nDrafted {counted(len(learned.drafted), 'skill')} for jobs that were not compiled: {names}.")
        out.print("Read one with `wellworn skills show NAME`. None is used before `wellworn skills enable NAME`.")
    for one in learned.proposed:
        out.print(
            f"\n{one.alike} of the last {one.uses} uses of the skill {one.skill} fit one routine, which is "
            f"proposed. Read it with `wellworn routines show {one.routine}`."
        )


def _success(skill: "Skill") -> str:
    rate = skill.success_rate
    return "-" if rate is None else f"{rate:.0%} of {skill.successes + skill.failures:,}"
