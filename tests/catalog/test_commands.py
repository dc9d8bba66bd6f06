import shutil

import pytest

from tests.catalog.site import PAGE, edit, ids, refusal
from wellworn.errors import CatalogError
from wellworn.library.library import Library

READER = f"routine: peek\nsteps:\n  - catalog_read:\n      id: {PAGE}\n"


def faults(cli, *options):
    outcome = cli("catalog", "check", "--json", *options)
    found = {one["id"]: one["fault"] for one in outcome.json()["checked"] if one["fault"]}
    assert outcome.code == bool(found)
    return found


def test_a_project_is_added_listed_checked_and_removed(cli, site):
    assert "target  zoo@kids  covers zoo/www/kids, zoo/www/shared" in cli("catalog", "add", site.file).out
    assert [one["project"] for one in cli("catalog", "list", "--json").json()["projects"]] == ["zoo"]
    assert cli("catalog", "check").out.count("ok    ") == 4
    assert 'Did you mean "zoo"?' in cli("catalog", "remove", "zooo").err
    assert cli("catalog", "remove", "zoo").code == 0
    assert cli("catalog", "check")[::2] == (
        1,
        "The catalog is empty. Register a project with `wellworn catalog add FILE`.\n",
    )


@pytest.mark.parametrize(
    ("gone", "expected"),
    [
        ("art", {"zoo/art": "no folder"}),
        ("www/kids", {"zoo@kids": "covers zoo/www/kids"}),
        ("ship.sh", {"zoo@main": "ship.sh, which is missing", "zoo@kids": "ship.sh, which is missing"}),
    ],
)
def test_what_points_at_nothing_fails_the_check(cli, catalog, site, gone, expected):
    shutil.move(site.folder / gone, site.folder / "elsewhere")
    found = faults(cli)
    assert found.keys() == expected.keys()
    for id, cause in expected.items():
        assert cause in found[id]
        assert refusal(catalog.browse, id).reason == "stale"


def test_a_program_that_is_not_installed_is_named(cli, catalog, site):
    site.amend(catalog, "[sh, ship.sh, main]", "[no-such-shipper]")
    assert "no-such-shipper" in faults(cli, "--offline")["zoo@main"]


def test_a_target_leaves_the_menus_until_a_check_passes(cli, catalog, site):
    edit(catalog, "Otters", "Seals")
    site.answer = lambda request: (502, {}, b"") if request.path.startswith("/main") else None
    assert faults(cli) == {"zoo@main": "its check answers with status 502."}
    site.answer = None
    assert "zoo@main" not in ids(catalog.browse("zoo"))
    assert refusal(catalog.release, "zoo@main").reason == "stale"
    assert faults(cli) == {}
    assert "zoo@main" in ids(catalog.browse("zoo"))


def test_a_routine_whose_file_or_tool_is_gone_leaves_the_menus(cli, catalog, store, site):
    for text in (READER, "routine: feed\nsteps:\n  - get_diet\n"):
        Library(store).promote(Library(store).add(text, "a.yaml").name)
    site.amend(catalog, "roots:", "routines: [feed, groom]\nroots:")
    site.put("tools.py", b"import wellworn\n@wellworn.tool\ndef get_diet(): ...\n")
    assert list(faults(cli, "--tools", site.folder / "tools.py")) == ["groom"]
    assert ids(catalog.browse("zoo"))[:2] == ["feed", "peek"]
    (site.folder / "www/main/index.html").unlink()
    found = faults(cli)
    assert ("get_diet" in found["feed"], PAGE in found["peek"]) == (True, True)
    assert ids(catalog.browse("zoo")) == ["zoo/www", "zoo/art", "zoo@main"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[sh, ship.sh, main]", "sh ship.sh main", ':19: "command" must be a list. No shell runs it'),
        ("pixels: 40x20", "pixels: 40", ':8: "pixels" must be a width and a height'),
        ("www/main:", "wwww/main:", ':18: "wwww/main" must start with the name of a root. Did you mean "www"?'),
        ("www/main:", "www/../main:", "must be a plain path"),
        ("    read_only: true", "    readonly: true", 'has no key "readonly". Did you mean "read_only"?'),
        ("    read_only: true", "    read_only: yes", '"read_only" must be true or false'),
        ("project: zoo", "project: a/b", ':1: "a/b" cannot be a name'),
        ("URL/main", "file:///main", '"url" must be an http or https URL'),
        ('    check: {url: "URL/main/{path}", wait: 0}\n', "", 'the target "main" needs "check"'),
        ("wait: 0", "wait: -1", '"wait" must be a number of seconds'),
    ],
)
def test_a_bad_project_is_refused_with_its_line_and_the_old_one_stays(catalog, site, old, new, message):
    before = catalog.projects()
    with pytest.raises(CatalogError) as raised:
        site.amend(catalog, old, new)
    assert message in str(raised.value)
    assert catalog.projects() == before


def test_gaps_are_ranked_by_how_often_they_recur(cli, catalog):
    catalog.file_gap("Delete a page from the main site menu", "zoo")
    for need in ("Add a page to the main site menu", "I cannot add pages to the site's menu", "添加页面"):
        catalog.file_gap(need, "zoo/www")
    gaps = cli("catalog", "gaps", "--json").json()["gaps"]
    assert [(gap["number"], gap["times"]) for gap in gaps] == [(2, 2), (3, 1), (1, 1)]
    assert gaps[0]["wordings"] == ["I cannot add pages to the site's menu"]


def test_a_closed_gap_comes_back_when_it_recurs(cli, catalog):
    number = catalog.file_gap("Resize an image\x1b[2J").number
    assert "\x1b" not in cli("catalog", "gaps").out
    assert cli("catalog", "gaps", "--close", number, "--note", "Added a routine.").code == 0
    assert (catalog.gaps(), catalog.gaps(closed=True)[0].note) == ([], "Added a routine.")
    assert catalog.file_gap("resize images").times == 2
    assert (len(catalog.gaps()), cli("catalog", "gaps", "--close", 9).code) == (1, 1)


@pytest.mark.parametrize("need", ["", "?", "x" * 501])
def test_a_gap_must_say_something_short(catalog, need):
    with pytest.raises(CatalogError, match="Say what was needed"):
        catalog.file_gap(need)
