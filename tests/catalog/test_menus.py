import os

import pytest

from tests.catalog.site import LOGO, PAGE, edit, ids, refusal
from wellworn.catalog.catalog import Catalog
from wellworn.errors import CatalogError


def test_menus_lead_from_the_projects_to_a_file(catalog):
    (project,) = catalog.browse().options
    assert project.description == "The zoo's sites. zoo@main: For visitors. zoo@kids: For children."
    assert ids(catalog.browse("zoo")) == ["zoo/www", "zoo/art"]
    assert ids(catalog.browse("zoo/www")) == ["zoo/www/kids", "zoo/www/main", "zoo/www/shared"]
    legal, page, logo = catalog.browse("zoo/www/main").options
    assert (legal.actions, page.actions) == (("browse",), ("browse", "read", "edit", "write", "move", "delete"))
    assert (logo.id, logo.actions) == (LOGO, ("browse", "write", "move", "delete"))
    assert logo.description.startswith("The emblem. PNG image of 40x20 pixels, ")
    assert logo.description.endswith("Must be of type png, 40x20 pixels. Released by zoo@main.")


def test_ids_outlast_new_files_and_registering_again(catalog, store, site):
    before = ids(catalog.browse("zoo/www/main"))
    site.put("www/main/a.txt", b"first in the list")
    catalog.add(site.file)
    assert set(ids(Catalog(store).browse("zoo/www/main"))) - set(before) == {"zoo/www/main/a.txt"}


def test_a_target_is_offered_only_when_it_has_something_to_release(catalog):
    assert [target.id for target in edit(catalog, "Otters", "Seals").targets] == ["zoo@main"]
    assert ids(catalog.browse("zoo")) == ["zoo/www", "zoo/art", "zoo@main"]
    assert ids(catalog.browse(PAGE)) == ["zoo@main"]
    assert ids(catalog.browse("zoo@main")) == [PAGE]
    assert edit(catalog, "Seals", "Otters").targets == ()


def test_an_id_that_is_gone_is_refused_with_the_nearest_menu(catalog, site):
    (site.folder / "www/main/index.html").unlink()
    refused = refusal(catalog.read, PAGE)
    assert (refused.reason, ids(refused.menu)) == ("unknown", ["zoo/www/main/legal", LOGO])
    assert ids(refusal(catalog.browse, "aquarium").menu) == ["zoo"]


def test_a_bare_name_is_never_taken_for_an_id(catalog):
    several, one = refusal(catalog.read, "index.html"), refusal(catalog.browse, "logo.png")
    assert (several.reason, ids(several.menu)) == ("ambiguous", ["zoo/www/kids/index.html", PAGE])
    assert (one.reason, ids(one.menu)) == ("unknown", [LOGO])


def test_find_goes_by_names_and_descriptions(catalog):
    assert ids(catalog.browse(find="EMBLEM")) == [LOGO]
    assert ids(catalog.browse("zoo/www", find="kids index")) == ["zoo/www/kids/index.html"]


def test_a_long_folder_comes_in_pages(catalog, site):
    for number in range(70):
        site.put(f"art/{number}.txt", b"")
    first = catalog.browse("zoo/art")
    second = catalog.browse("zoo/art", cursor=first.next_cursor)
    assert (len(first.options), len({*ids(first), *ids(second)}), second.next_cursor) == (40, 71, None)
    with pytest.raises(CatalogError, match="not a cursor"):
        catalog.browse("zoo/art", cursor="-1")


@pytest.mark.parametrize(
    "rest",
    [
        "../ship.sh",
        "main/../../ship.sh",
        "/ship.sh",
        "./main/index.html",
        "..\\ship.sh",
        "out/ship.sh",
        "script",
        ".env",
        ".ENV",
        "pipe",
        "main/index.html/",
        "main/index.html\0",
    ],
)
def test_nothing_outside_the_listing_can_be_read_or_written(catalog, site, rest):
    (site.folder / "www/out").symlink_to(site.folder)
    (site.folder / "www/script").symlink_to(site.folder / "ship.sh")
    os.mkfifo(site.folder / "www/pipe")
    assert len(catalog.browse("zoo/www").options) == 3
    id, page = f"zoo/www/{rest}", catalog.read(PAGE)
    assert refusal(catalog.read, id).reason == "unknown"
    assert refusal(catalog.write, id, b"x", version="0").reason == "unknown"
    assert refusal(catalog.write, PAGE, version=page.version, copy_of=id).reason == "unknown"


@pytest.mark.parametrize("name", ["../a.txt", "a/b.txt", "..", ".htaccess", "-rf", "a;b", "a b", "script", "a" * 300])
def test_a_new_file_cannot_leave_its_folder_or_replace_a_link(catalog, site, name):
    (site.folder / "www/script").symlink_to(site.folder / "made.txt")
    before = sorted(site.folder.rglob("*"))
    with pytest.raises(CatalogError):
        catalog.write("zoo/www", "text", name=name)
    assert sorted(site.folder.rglob("*")) == before


def test_the_home_and_git_stay_hidden_whatever_the_root_says(store, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".well-known").mkdir()
    file = tmp_path / "all.yaml"
    file.write_text("project: p\ndescription: P.\nroots:\n  r: {path: ., description: All., hidden: '*.yaml'}\n")
    Catalog(store).add(file)
    assert store.settings.home.parent == tmp_path
    assert ids(Catalog(store).browse("p/r")) == ["p/r/.well-known"]
