from base64 import b64encode
from itertools import pairwise

import pytest

import wellworn
from tests.catalog.site import LOGO, PAGE, edit, ids, image
from wellworn.catalog.tools import catalog_tools
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.runs.runs import Runs


def redecorate(catalog, old, new, colour):
    catalog.write(LOGO, image(colour=colour), version=catalog.browse(LOGO).here.version)
    edit(catalog, old, new)
    return catalog.release("zoo@main")


def retitle(catalog, *titles):
    return [edit(catalog, old, new) and catalog.release("zoo@main") for old, new in pairwise(titles)]


def test_a_sequence_that_keeps_succeeding_is_proposed_and_then_is_one_call(catalog, store, site):
    assert redecorate(catalog, "Otters", "Sea otters", "blue").proposed is None
    assert redecorate(catalog, "<title>Sea otters</title>", "<title>Sea lions</title>", "green").proposed is None
    name = redecorate(catalog, "lions", "horses", "white").proposed
    entry = Library(store).get(name)
    assert (entry.state, list(entry.routine.inputs)) == ("proposed", ["new_logo", "new_title"])
    assert name not in ids(catalog.browse("zoo"))

    Library(store).promote(name)
    assert ids(catalog.browse("zoo"))[0] == name
    inputs = {"new_logo": b64encode(image(colour="black")).decode(), "new_title": "Owls ${1 + 1}"}
    receipt = Runs(store, builtin=catalog_tools).start(name, inputs)
    assert (receipt.status, receipt.outputs["release"]["status"], len(receipt.verified)) == ("done", "verified", 1)
    assert site.get("live/main/index.html") == b"<title>Owls ${1 + 1}</title>\n<p>Open daily</p>\n"
    assert site.get("live/main/logo.png") == image(colour="black")
    assert (History(store, "default.catalog").count(), History(store).count()) == (3, 0)


def test_a_failure_starts_the_count_again(catalog, store, site):
    retitle(catalog, "Otters", "Apes", "Bats")
    ship = site.get("ship.sh")
    site.put("ship.sh", b"exit 1")
    retitle(catalog, "Bats", "Cows")
    site.put("ship.sh", ship)
    assert catalog.release("zoo@main").status == "verified"
    assert [bool(one.proposed) for one in retitle(catalog, "Cows", "Deer", "Eels", "Foxes")] == [False, True, False]
    assert [one.success for one in History(store, "default.catalog").latest(9)].count(False) == 1


def test_edits_in_different_places_are_not_one_job(catalog, store):
    for old, new in (("Otters", "Apes"), ("daily", "on Sundays"), ("Apes", "Bats")):
        edit(catalog, old, new)
        catalog.release("zoo@main")
    assert Library(store).list() == []


@pytest.mark.parametrize("line", ["title: {}\r\n", 'x = "${{a}} # b", t = "{}";\n', '  "name": "{}",\n'])
def test_the_place_is_found_again_in_other_formats(catalog, store, site, line):
    site.put("www/main/index.html", f"top\n{line.format('Otters')}end\n".encode())
    name = retitle(catalog, "Otters", "Apes", "Bats", "Cows")[-1].proposed
    (input,) = Library(store).get(name).routine.inputs
    assert Runs(store, builtin=catalog_tools).start(name, {input: "Deer"}).status == "done"
    assert catalog.read(PAGE).text == f"top\n{line.format('Deer')}end\n"


def test_a_routine_whose_release_is_not_verified_fails(catalog, store, site):
    name = retitle(catalog, "Otters", "Apes", "Bats", "Cows")[-1].proposed
    site.put("ship.sh", b"true")
    receipt = Runs(store, builtin=catalog_tools).start(name, {"new_title": "Deer"})
    assert receipt.status == "failed"
    assert "is unverified" in receipt.reason


def test_every_door_has_the_catalogs_tools_and_a_users_own_go_first(catalog, cli, tmp_path):
    file = tmp_path / "peek.yaml"
    steps = f"  - confirm: Look?\n  - catalog_read: {{id: {PAGE}, output: page}}\n"
    file.write_text(f"routine: peek\nsteps:\n{steps}outputs:\n  text: ${{page.text}}")
    assert cli("run", file, "--id", "a").code == 0
    assert "Otters" in cli("runs", "answer", "a", "yes").out
    own = wellworn.tool(name="catalog_read")(lambda id: {"text": "Mine"})
    with wellworn.Wellworn() as ww:
        assert "Otters" in ww.run(file, answers={"confirm": True}).outputs["text"]
        assert ww.run(file, answers={"confirm": True}, tools=own).outputs == {"text": "Mine"}


@pytest.mark.parametrize("top", ["", "# Changes\n\n", "# Changes\n\nAll of them.\n\n"])
def test_a_section_on_top_is_inserted_and_equal_inputs_are_one(catalog, store, site, top):
    def page(*versions):
        return top + "".join(f"## {one}\n\n- Release {one}\n\n" for one in versions) + f'latest = "{versions[0]}"\n'

    site.put("www/main/index.html", page("1.0").encode())
    for old, new in pairwise(("1.0", "1.1", "1.2", "2.0")):
        edit(catalog, f"## {old}", f"## {new}\n\n- Release {new}\n\n## {old}")
        edit(catalog, f'"{old}"', f'"{new}"')
        name = catalog.release("zoo@main").proposed
    entry = Library(store).get(name)
    assert (name, entry.origin, list(entry.routine.inputs)) == ("update_version", "learned", ["new_version"])
    assert Runs(store, builtin=catalog_tools).start(name, {"new_version": "3.0"}).status == "done"
    assert site.get("live/main/index.html").decode() == page("3.0", "2.0", "1.2", "1.1", "1.0")
