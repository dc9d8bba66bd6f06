from dataclasses import replace

import pytest

from tests.learning.chores.logs import (
    VERSIONS,
    call,
    edit,
    learned,
    lines,
    only,
    publish,
    release,
    session,
    set_version,
    sh,
    write,
)
from wellworn.messages.model import Assistant, Result, User

RELEASE = [
    r"verify inputs.version.matches(r'^\d[\w.+-]*$')",
    "$ git status --short --untracked-files=normal",
    'verify uncommitted in ["", "?? .wellworn/"]',
    "$ git branch --show-current",
    'verify branch == "main"',
    "$ git tag --list 'v${inputs.version}'",
    'verify same_tag == ""',
    'set_value pyproject.toml {"after": "version = \\"", "value": "${inputs.version}"}',
    "$ pytest -q",
    "$ git commit -am 'Release ${inputs.version}'",
    "$ git tag 'v${inputs.version}'",
    "$ git push origin main",
    "$ git tag --no-merged HEAD --list 'v${inputs.version}'",
    'verify stray_tag == ""',
    "$ git push origin --tags",
]
BUGS = ["parser", "cache", "login", "export", "search", "theme"]
SERVICES = [("api", "staging"), ("web", "prod"), ("api", "prod"), ("mail-relay", "prod"), ("web", "prod")]


def fix(number):
    name = BUGS[number]
    bodies = ["return x[0]", "raise Stop(x)", "for y in x: print(y)", "x.close()", "yield from x", "del x.a", "pass"]
    old, new = f"    {bodies[number]}\n", f"    if x:\n        {bodies[number + 1]}\n"
    change = edit(f"src/{name}.py", old, new, f"def run(x):\n{old}")
    return sh(f"grep -rn {name} src") + change + sh("pytest -q") + sh(f'git commit -am "Mend the {name}"')


@pytest.mark.parametrize("folder", ["/home/sam/app", None])
def test_five_occasions_give_a_routine_with_one_input(folder):
    found = only(release(number, folder=folder) for number in range(5))
    assert (found.routine.name, list(found.routine.inputs), lines(found)) == ("release", ["version"], RELEASE)
    assert (found.proof.served, found.proof.disagreed, found.cost.calls) == (5, 0, 40)


def test_four_are_only_counted_and_so_is_one_that_failed():
    failed = session("Release 2.0.1", set_version(4), sh("pytest -q"), sh('git commit -am "Release 2.0.1"'))
    failed = session(list(failed.messages[:-1]), sh("git tag v2.0.1"), sh("git push origin main --tags", "no", 1))
    (found,) = learned([*map(release, range(4)), failed])
    assert (found.routine, found.cost.occasions) == (None, 5)
    assert found.cost.unsettled == ("it succeeded on 4 of the 5 occasions that it takes",)


def test_the_calls_that_a_fork_inherits_count_once():
    sessions = [release(number) for number in range(3)]
    forks = [session(list(one.messages), "What next?", sh("ls")) for one in sessions]
    forks.append(session(list(sessions[0].messages[:9]), publish(VERSIONS[1])))
    assert [one.cost.occasions for one in learned(sessions + forks)] == [3]


def test_logs_that_all_number_their_calls_alike_are_no_forks():
    def renumbered(conversation):
        messages = list(conversation.messages)
        for at in (at for at, one in enumerate(messages) if isinstance(one, Result)):
            messages[at - 1] = Assistant(calls=(replace(messages[at - 1].calls[0], id=str(at)),))
            messages[at] = replace(messages[at], call_id=str(at))
        return replace(conversation, messages=tuple(messages))

    assert only(renumbered(release(number)) for number in range(5)).cost.occasions == 5


def test_a_chore_is_found_in_one_long_log_among_other_work():
    parts = []
    for number, version in enumerate(VERSIONS[1:7]):
        parts += [f"The {BUGS[number]} is broken", fix(number), "What is in src?", sh("ls src") * 12]
        failure = sh("pytest -q", "1 failed", 1) + edit("tests/test_a.py", "a", "b") if number % 3 == 0 else []
        first = [f"Release {version}"] if number != 4 else ["Mend the theme, then release", fix(5)]
        parts += [*first, sh("git status -s"), set_version(number), failure, sh("pytest -q"), publish(version)]
    found = {one.cost.name: one for one in learned([session(*parts)])}
    assert lines(found.pop("release")) == RELEASE
    assert found == {}


def test_a_chore_goes_on_across_an_answer_and_a_further_wish():
    def told(number):
        version = VERSIONS[number + 1]
        start = session(f"Prepare {version}", sh("git status -s"), set_version(number)).messages[:-1]
        asked = [*start, Assistant("Shall I run the tests?"), User("yes"), *sh("pytest -q")]
        return session(asked, "Now commit, tag and push it", publish(version))

    assert lines(only(map(told, range(5)))) == RELEASE


def test_one_request_may_hold_several_occasions():
    rounds = [sh(f"./drain {host}") + sh(f"./upgrade {host}") + sh(f"./enlist {host}") for host in BUGS]
    found = only([session("Upgrade these hosts", *rounds[:3]), session("Upgrade the other hosts", *rounds[3:])])
    assert (found.cost.occasions, len(found.routine.inputs)) == (6, 1)


def test_a_write_that_some_occasions_had_is_for_the_caller_to_decide():
    found = only(release(number, sh("make docs") * (number % 2)) for number in range(6))
    assert lines(found)[8:10] == ["if ${inputs.with_make_docs}:", "  $ make docs"]
    assert found.routine.inputs["with_make_docs"].required
    assert found.cost.unsettled == ("nothing says when `make docs` is due, so the input with_make_docs does",)


def test_a_write_that_nearly_all_had_is_made_unless_the_caller_says_no():
    found = only(release(number, sh("make docs") * bool(number)) for number in range(5))
    assert found.routine.inputs["with_make_docs"].default is True


def test_a_write_that_never_looks_the_same_is_not_dropped():
    (found,) = learned(release(number, sh("./upload " + " ".join(BUGS[: number + 1]))) for number in range(5))
    assert (found.routine, found.cost.unsettled) == (None, ("`./upload parser` takes another form each time",))


def deploy(number, *more):
    service, place = SERVICES[number]
    words = [f"--env {place}", f"--service {service}"][:: 1 if number != 2 else -1]
    return session(
        f"Deploy {service} to {place}",
        sh("kubectl config current-context", "main-cluster"),
        sh("git rev-parse --short HEAD", f"a{number}f3c9e"),
        sh(f"./ops build {service}:a{number}f3c9e"),
        sh(f"./ops roll {' '.join(words)}", f"Started rollout {700 + 13 * number} of {service}."),
        sh(f"./ops await {700 + 13 * number}"),
        sh(f"curl -s https://{service}.{place}.example.test/health", '{"status":"ok"}'),
        *more,
    )


def test_values_come_from_outputs_and_checks_become_gates():
    found = only(map(deploy, range(5)))
    assert (found.routine.name, sorted(found.routine.inputs)) == ("deploy", ["env", "service"])
    assert lines(found)[2:] == [
        "$ kubectl config current-context",
        'verify kubectl_config_current_context == "main-cluster"',
        "$ git rev-parse --short HEAD",
        "$ ./ops build '${inputs.service}:${git_rev_parse}'",
        "$ ./ops roll --env '${inputs.env}' --service '${inputs.service}'",
        """$ ./ops await '${ops_roll.split("Started rollout ")[1].split(" ")[0]}'""",
        "$ curl -s 'https://${inputs.service}.${inputs.env}.example.test/health'",
        'verify curl == "{\\"status\\":\\"ok\\"}"',
    ]
    assert found.proof.disagreed <= 1


def test_an_output_at_which_the_agent_once_stopped_is_a_gate():
    def asked(number, answer):
        rest = [sh(f"./migrate {VERSIONS[number]}"), sh("./restart")] if answer == "0 sessions open" else []
        return session(f"Migrate to {VERSIONS[number]}", sh("./prepare"), sh("./who", answer), *rest)

    good = [asked(number, "0 sessions open") for number in range(5)]
    gate = 'verify who == "0 sessions open"'
    assert gate not in lines(only(good))
    assert gate in lines(only([*good, asked(5, "3 sessions open")]))


def test_a_chore_that_only_looks_gives_what_it_saw():
    def triage(name):
        looks = (f"kubectl get pods -l app={name}", f"kubectl logs deploy/{name} | tail -50", f"helm history {name}")
        return session(f"Triage the alert on {name}", *(sh(one, f"{name} {len(name)} {one}" * 9) for one in looks))

    found = only(map(triage, BUGS))
    assert (found.routine.name, list(found.routine.outputs)) == (
        "triage_alert",
        ["kubectl_get", "kubectl_logs", "helm_history"],
    )


def test_work_that_was_uncommitted_each_time_is_not_refused():
    def ship(number):
        return session("Ship it", sh("git status -s", " M a.py"), set_version(number), publish(VERSIONS[number + 1]))

    assert 'verify uncommitted in ["", "?? .wellworn/"]' not in lines(only(map(ship, range(5))))


def test_a_date_and_a_figure_that_never_changed_are_still_inputs():
    same = [release(0, sh("./announce --on 2026-03-01")) for _ in range(5)]
    assert list(only(same).routine.inputs) == ["version", "date"]


def test_a_secret_is_never_part_of_a_routine():
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
    (found,) = learned(release(number, sh(f"./upload --token {key}")) for number in range(5))
    assert "token" in found.routine.inputs
    assert "ghp_" not in repr(found)
    once = only(release(number, sh(f"./upload --token {key}") * (number == 2)) for number in range(5))
    assert once.cost.unsettled == ("it leaves out `./upload --token …`, which 1 of 5 occasions had",)


@pytest.mark.parametrize(
    ("step", "why"),
    [
        (lambda: write("../notes.md", "hello\n"), "a file outside the project is changed"),
        (lambda: call("Task", prompt="Write the notes"), "only the agent has the tool Task"),
        (lambda: call("apply_patch", input="[cut]"), "the log holds a patch that cannot be read"),
        (lambda: sh("cd /srv && ./reload"), "a command runs outside the project"),
    ],
)
def test_a_step_that_no_routine_can_take_is_named(step, why):
    (found,) = learned(release(number, step()) for number in range(5))
    assert (found.routine, found.cost.unsettled) == (None, (why,))


def test_another_tool_is_called_by_the_name_that_its_server_gives():
    found = only(release(at, call("mcp__chat__post_message", text=f"{VERSIONS[at + 1]} is due")) for at in range(5))
    assert 'chat.post_message {"text": "${inputs.version} is due"}' in lines(found)
    assert found.cost.unsettled == ("it needs the tool chat.post_message, which you must register",)


def test_chores_are_ranked_by_what_they_cost():
    found = learned([*map(deploy, range(5)), *map(release, range(6))])
    assert [(one.cost.name, one.cost.calls) for one in found] == [("release", 48), ("deploy", 35)]
    assert found[0].cost.tokens > found[0].cost.calls


def test_the_halves_of_a_name_are_one_input():
    def migration(name):
        made = write(f"migrations/{name}.sql", "BEGIN;\nCOMMIT;\n") + sh("make migrate")
        return session(f"Start a migration to {name.replace('_', ' ')}", made)

    found = only(map(migration, ("add_users", "drop_tmp", "index_orders", "rename_col", "add_email")))
    assert (found.routine.name, list(found.routine.inputs)) == ("start_migration", ["migration"])


def test_a_message_names_the_version_that_was_replaced():
    def bump(number):
        name, old, new = BUGS[number], f"{number}.1.0", f"{number}.2.0"
        change = edit("package.json", old, new, f'{{\n  "{name}": "^{old}",\n  "z": "1"\n}}\n')
        return session(f"Bump {name} to {new}", change, sh("npm i"), sh(f"git commit -am 'Bump {name} {old} -> {new}'"))

    assert lines(only(map(bump, range(5))))[-1] == (
        """$ git commit -am 'Bump ${inputs.name} ${previous_version.replace("^", "")} -> ${inputs.version}'"""
    )


def test_a_check_that_only_gives_its_exit_status_stays_a_gate():
    def gated(number):
        return release(number, sh(f"grep -q '## {VERSIONS[number + 1]}' NEWS && ./ci | grep -q green && ./sign"))

    assert lines(only(map(gated, range(5))))[8:11] == [
        "$ grep -q '## ${inputs.version}' NEWS",
        "$ bash -eo pipefail -c './ci | grep -q green'",
        "$ ./sign",
    ]


def roll_out(number, place, *first):
    return session(
        f"Roll out {VERSIONS[number]} to {place}", *first, sh("./build"), sh(f"./roll {place} {VERSIONS[number]}")
    )


def test_a_value_that_always_took_a_rare_write_is_refused():
    found = only([*(roll_out(at, "staging") for at in range(6)), roll_out(6, "prod", sh("./backup"))])
    assert lines(found)[0] == 'verify inputs.env != "prod"'
    assert found.cost.unsettled[0] == "it refuses env prod, with which the agent also needed `./backup`"


def test_the_caller_is_told_of_a_rare_write_before_and_after_the_run():
    routine = only(release(number, sh("make docs") * (number == 2)) for number in range(5)).routine
    told = "It leaves out `make docs`, which 1 of 5 occasions had."
    assert routine.description.endswith(told)
    assert routine.outputs["not_done"].startswith(told)


def test_a_write_that_went_with_one_value_has_no_default():
    found = only([*(roll_out(at, "prod", sh("./backup")) for at in range(5)), roll_out(5, "staging")])
    assert found.routine.inputs["with_backup"].required
    assert found.routine.inputs["with_backup"].description.endswith("those whose env was prod.")


def test_staging_everything_leaves_the_home_out():
    found = only(release(number, sh("git add .")) for number in range(5))
    assert "$ git add . ':!*.wellworn/*'" in lines(found)
