"""Changes that were made with other tools, and files that are moved and deleted."""

import os

import pytest
from sqlalchemy import delete

from tests.catalog.site import LOGO, PAGE, edit, ids, image, refusal
from wellworn.catalog import changes
from wellworn.catalog.tree import TreeNode
from wellworn.store.tables import catalog_files

MAIN = "zoo/www/main"
MIRROR = b'rm -r "live/$1"; mkdir "live/$1"; cp -R "www/$1/." www/shared "live/$1"'


def carried(release):
    assert release.status == "verified", release.reason
    return {file.id.removeprefix(f"{MAIN}/"): file.version == "gone" for file in release.files}


def version(catalog, id):
    return catalog.browse(id).here.version


def test_a_release_carries_what_other_tools_changed_added_and_deleted(catalog, site):
    site.put("ship.sh", MIRROR)
    site.put("www/main/index.html", b"Seals")
    site.put("www/main/news/my day.txt", b"Fish")
    site.put("www/main/.draft", b"Hidden")
    (site.folder / "www/main/logo.png").unlink()
    assert ids(catalog.browse("zoo"))[-1] == "zoo@main"
    assert carried(catalog.release("zoo@main")) == {"index.html": False, "news/my day.txt": False, "logo.png": True}
    assert "no change to release" in str(refusal(catalog.release, "zoo@main"))


def test_an_edit_by_other_means_may_follow_or_precede_the_catalogs(catalog, site):
    site.put("www/main/index.html", b"Seals")
    edit(catalog, "Seals", "Lions")
    site.put("www/main/index.html", b"Bears")
    assert carried(catalog.release("zoo@main")) == {"index.html": False}
    assert site.get("live/main/index.html") == b"Bears"


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("logo.png", image(9, 9), "must be 40x20 pixels"),
        ("a.json", b"{", "valid JSON"),
        ("legal/b.txt", b"", "read-only"),
    ],
    ids=["size", "type", "read-only"],
)
def test_a_change_by_other_means_keeps_to_the_rules_unless_a_person_allows_it(catalog, site, path, content, cause):
    site.put(f"www/main/{path}", content)
    refused = refusal(catalog.release, "zoo@main")
    assert (refused.reason, cause in str(refused), site.requests) == ("invalid", True, [])
    catalog.add(site.file)
    assert carried(catalog.release("zoo@main")) == {path: False}


def test_what_the_command_builds_into_the_root_is_no_further_change(catalog, site):
    site.put("ship.sh", b"echo $WELLWORN_RELEASE > www/main/built.txt\n" + MIRROR)
    for animal in (b"Seals", b"Lions"):
        site.put("www/main/index.html", animal)
        assert carried(release := catalog.release("zoo@main")) == {"index.html": False}
        assert release.reason.endswith(f"taken for its own work: {MAIN}/built.txt.")


@pytest.mark.parametrize(
    "check", ['{url: "URL/main/{path}", wait: 0}', '{command: [cat, "live/main/{path}"], wait: 0}']
)
def test_a_deletion_is_verified_only_once_the_file_is_gone_from_the_target(catalog, site, check):
    site.amend(catalog, '{url: "URL/main/{path}", wait: 0}', check)
    assert [one.id for one in catalog.delete(LOGO, version(catalog, LOGO)).targets] == ["zoo@main"]
    assert "it is still there" in catalog.release("zoo@main").reason
    site.put("ship.sh", MIRROR)
    assert carried(catalog.release("zoo@main")) == {"logo.png": True}


def test_an_odd_name_is_not_handed_to_a_checks_command(catalog, site):
    site.amend(catalog, '{url: "URL/main/{path}", wait: 0}', '{command: [cat, "live/main/{path}"], wait: 0}')
    site.put("www/main/a; b.txt", b"")
    assert "has a name that is not passed" in str(refusal(catalog.release, "zoo@main"))


def test_files_and_folders_are_moved_and_folders_made(catalog, site):
    site.put("ship.sh", MIRROR)
    folder = catalog.make_folder(MAIN, "old").id
    catalog.move(PAGE, version(catalog, PAGE), to=folder, name="front.html")
    assert catalog.move(folder, name="older").id == f"{MAIN}/older"
    assert carried(catalog.release("zoo@main")) == {"index.html": True, "older/front.html": False}
    catalog.delete(catalog.make_folder(MAIN, "spare").id)
    assert sorted(path.name for path in (site.folder / "www/main").iterdir()) == ["legal", "logo.png", "older"]


@pytest.mark.parametrize(
    ("action", "id", "options", "cause"),
    [
        ("move", PAGE, {"name": "logo.png"}, "exists"),
        ("move", PAGE, {"name": "a.json"}, "must be valid JSON"),
        ("move", PAGE, {"to": f"{MAIN}/legal"}, "read-only"),
        ("move", PAGE, {"name": "a.html", "version": "0"}, "not at that version"),
        ("move", f"{MAIN}/legal", {"name": "open"}, "read-only"),
        ("move", f"{MAIN}/a", {"name": "b"}, "holds something hidden"),
        ("move", f"{MAIN}/a", {"to": f"{MAIN}/a"}, "into itself"),
        ("move", MAIN, {"name": "other"}, "zoo@main needs"),
        ("delete", PAGE, {"version": None}, "Give the version"),
        ("delete", f"{MAIN}/a", {}, "not empty"),
        ("delete", "zoo/art/blue.png", {}, "read-only"),
        ("delete", "zoo/www", {}, "inside a root"),
    ],
)
def test_a_move_or_deletion_that_is_refused_changes_nothing(catalog, site, action, id, options, cause):
    site.put("www/main/a/.key", b"1")
    site.put("www/main/a/b.txt", b"1")
    before = sorted(site.folder.rglob("*"))
    assert cause in str(refusal(getattr(catalog, action), id, **{"version": version(catalog, id)} | options))
    assert sorted(site.folder.rglob("*")) == before


def test_a_file_whose_size_and_times_are_the_same_is_not_read_again(catalog, monkeypatch):
    monkeypatch.setattr(changes, "_SETTLED", -(10**9))
    catalog.browse("zoo")
    monkeypatch.setattr(TreeNode, "version", lambda node: pytest.fail(f"{node.id} was read"))
    assert "zoo@main" not in ids(catalog.browse("zoo"))


def test_a_project_from_before_files_were_kept_goes_by_their_times(catalog, site, store):
    with store.write() as connection:
        connection.execute(delete(catalog_files))
    site.put("www/main/index.html", b"Seals")
    os.utime(site.folder / "www/main/index.html", (2**32, 2**32))
    assert carried(catalog.release("zoo@main")) == {"index.html": False}
