import pytest

from tests.catalog.site import PAGE, edit, ids, refusal
from wellworn.catalog import probes
from wellworn.catalog.menus import RefusedError

SEALS = b"<title>Seals</title>\n<p>Open daily</p>\n"
CHECK = '{url: "URL/main/{path}", wait: 0}'


@pytest.fixture
def changed(catalog):
    edit(catalog, "Otters", "Seals")
    return catalog


def test_a_release_is_verified_once_and_leaves_the_other_target_alone(changed, site):
    edit(changed, "9", "10", "zoo/www/shared/hours.json")
    release = changed.release("zoo@main")
    assert release.status == "verified"
    assert [(file.checked_at.removeprefix(site.url), file.live) for file in release.files] == [
        ("/main/index.html", True),
        ("/main/shared/hours.json", True),
    ]
    assert site.get("live/kids/shared/hours.json") == b'{"open": 9}'
    assert changed.releases() == [release]
    refused = refusal(changed.release, "zoo@main")
    assert (refused.reason, ids(refused.menu)[-1]) == ("stale", "zoo@kids")


def test_with_several_targets_there_is_no_default_even_if_only_one_has_changes(changed, site):
    refused = refusal(changed.release, "zoo")
    assert (refused.reason, ids(refused.menu)) == ("ambiguous", ["zoo@main"])
    assert refusal(changed.release, "").reason == "invalid"
    assert refusal(changed.release, "main").reason == "ambiguous"
    assert site.requests == []


def test_a_project_stands_for_its_only_target(changed, site):
    site.amend(changed, "  kids:" + site.file.read_text().partition("  kids:")[2], "")
    assert changed.release("zoo").target == "zoo@main"


def test_a_command_that_ends_well_and_ships_nothing_is_not_verified(changed, site):
    ship = site.get("ship.sh")
    site.put("ship.sh", b"echo All done")
    release = changed.release("zoo@main")
    assert (release.status, release.output) == ("unverified", "All done\n")
    assert "it shows other content" in release.reason
    site.put("ship.sh", ship)
    assert changed.release("zoo@main").status == "verified"


def test_a_failed_command_is_reported_without_its_secrets(changed, site, monkeypatch):
    monkeypatch.setenv("HOST_PASSWORD", "otter-4-ever")
    site.put("ship.sh", b'echo "denied: $HOST_PASSWORD" >&2; exit 3')
    release = changed.release("zoo@main")
    assert (release.status, release.reason[-31:]) == ("failed", "exit status 3: denied: ********")


def test_a_command_that_hangs_is_stopped(changed, site):
    site.put("ship.sh", b"sleep 60")
    site.amend(changed, "    command: [sh, ship.sh, main]", "    command: [sh, ship.sh, main]\n    timeout: 0.05")
    assert "no result came within 0.05 s" in changed.release("zoo@main").reason


def test_a_release_that_is_cut_short_has_a_receipt_and_can_be_made_again(changed, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(probes, "run_command", stop)
        with pytest.raises(KeyboardInterrupt):
            changed.release("zoo@main")
    changed.release("zoo@main")
    assert [(one.number, one.status) for one in changed.releases()] == [(2, "verified"), (1, "unverified")]


def test_every_look_has_a_query_of_its_own_and_asks_caches_to_stand_aside(changed, site):
    changed.release("zoo@main")
    assert len({request.path for request in site.requests}) == len(site.requests) == 2
    assert all("no-cache" in request.headers["Cache-Control"] for request in site.requests)


@pytest.mark.parametrize("headers", [{}, {"Age": "600"}, {"X-Cache": "Hit from edge"}, {"Age": "soon"}])
def test_a_cache_that_holds_the_new_content_from_long_ago_verifies_nothing(changed, site, headers):
    site.put("ship.sh", b"true")
    site.answer = lambda request: (200, headers, SEALS)
    assert [changed.release("zoo@main").status for _ in range(2)] == ["unverified", "unverified"]
    assert b"Otters" in site.get("live/main/index.html")


@pytest.mark.parametrize("headers", [{"Age": "600"}, {"CF-Cache-Status": "STALE"}])
def test_an_old_copy_that_turns_up_only_after_the_command_verifies_nothing(changed, site, headers):
    site.put("ship.sh", b"true")
    site.answer = lambda request: (200, headers, SEALS) if len(site.requests) > 1 else None
    assert "a cache answered" in changed.release("zoo@main").reason


def test_one_file_seen_live_does_not_vouch_for_another_that_a_cache_may_hold(changed, site):
    old = site.get("live/main/index.html")
    changed.release("zoo@main")
    edit(changed, "Seals", "Otters")
    edit(changed, "9", "10", "zoo/www/shared/hours.json")
    site.put("ship.sh", b"cp -R www/shared live/main")
    site.answer = lambda request: (200, {}, old) if "index.html" in request.path else None
    assert "cannot tell the release from an old copy" in changed.release("zoo@main").reason


def test_nor_for_content_that_the_catalog_never_saw_however_often_it_is_tried(changed, site):
    site.put("ship.sh", b"cp -R www/shared live/main")
    site.answer = lambda request: (200, {}, SEALS) if "index.html" in request.path else None
    for old, new in (("9", "10"), ("10", "11")):
        edit(changed, old, new, "zoo/www/shared/hours.json")
        release = changed.release("zoo@main")
        assert (release.status, f"old copy: {PAGE}. " in release.reason) == ("unverified", True)


def test_a_check_that_fails_beforehand_has_not_seen_the_change_absent(changed, site):
    site.put("ship.sh", b"true")
    site.answer = lambda request: (200, {}, SEALS) if len(site.requests) > 1 else (503, {}, b"")
    assert changed.release("zoo@main").status == "unverified"


def test_a_check_that_fails_for_a_moment_is_waited_for(changed, site):
    site.amend(changed, "wait: 0", "wait: 30")
    site.answer = lambda request: (503, {}, b"") if len(site.requests) == 1 else None
    assert changed.release("zoo@main").status == "verified"


def test_a_new_file_is_absent_where_the_check_fails_for_it(catalog, site):
    site.amend(catalog, CHECK, '{command: [cat, "live/main/{path}"], wait: 0}')
    catalog.write("zoo/www/main", "Fish at noon.", name="feeding.txt")
    assert catalog.release("zoo@main").status == "verified"


def test_a_change_that_a_person_has_published_takes_their_word(changed, site, cli):
    site.put("live/main/index.html", SEALS)
    assert changed.release("zoo@main").reason.endswith("wellworn catalog releases --accept 1")
    edit(changed, "9", "10", "zoo/www/shared/hours.json")
    assert "unverified. Accepted as live by ana." in cli("catalog", "releases", "--accept", "1", "--by", "ana").out
    release = changed.release("zoo@main")
    assert (release.status, [file.id for file in release.files]) == ("verified", ["zoo/www/shared/hours.json"])
    assert [cli("catalog", "releases", "--accept", str(number)).code for number in (2, 3, 2**70)] == [1, 1, 1]


def test_a_slow_host_is_waited_for_or_found_by_the_next_attempt(changed, site):
    site.answer = lambda request: (503, {}, b"") if len(site.requests) in (2, 4, 5) else None
    assert "status 503" in changed.release("zoo@main").reason
    site.amend(changed, "wait: 0", "wait: 30")
    assert changed.release("zoo@main").status == "verified"


def test_undoing_a_release_that_was_never_verified_needs_a_release(changed, site):
    site.answer = lambda request: (503, {}, b"")
    changed.release("zoo@main")
    site.answer = None
    edit(changed, "Seals", "Otters")
    assert changed.release("zoo@main").status == "verified"


def test_redirects_are_followed_within_the_site_only(changed, site):
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    site.answer = lambda request: (302, {"Location": f"{elsewhere}/main/index.html"}, b"")
    assert "another site" in changed.release("zoo@main").reason
    edit(changed, "Seals", "Lions")
    site.answer = lambda request: (
        (308, {"Location": "/main/"}, b"") if "index" in request.path else (200, {}, site.get("live/main/index.html"))
    )
    assert changed.release("zoo@main").status == "verified"
    assert "wellworn=" in site.requests[-1].path


def test_a_change_that_a_person_has_undone_is_not_reported_as_live(changed, site):
    site.put("www/main/index.html", b"<title>Otters</title>\n<p>Open daily</p>\n")
    assert f"no longer part of a release: {PAGE}" in str(refusal(changed.release, "zoo@main"))
    assert "no change to release" in str(refusal(changed.release, "zoo@main"))


def test_a_built_site_is_checked_by_the_stamp_of_the_release(changed, site):
    site.amend(changed, "URL/main/{path}", "URL/main/stamp.txt")
    assert changed.release("zoo@main").stamp.encode() in site.get("live/main/stamp.txt")
    assert changed.releases()[0].status == "verified"
    edit(changed, "Seals", "Lions")
    ship = site.get("ship.sh")
    site.put("ship.sh", b"true")
    assert "no stamp of this release" in changed.release("zoo@main").reason
    site.put("ship.sh", b"echo lost > www/main/index.html\n" + ship)
    assert "Changed again while the release ran" in changed.release("zoo@main").reason


@pytest.mark.parametrize("program", ["cat", "sha256sum"])
def test_a_command_can_be_the_check(changed, site, program):
    site.amend(changed, CHECK, f'{{command: [{program}, "live/main/{{path}}"], wait: 0}}')
    assert changed.release("zoo@main").status == "verified"
    edit(changed, "Seals", "Lions")
    site.put("ship.sh", b"true")
    assert changed.release("zoo@main").status == "unverified"


def test_one_target_takes_one_release_at_a_time(changed, site):
    refused = []

    def meanwhile(request):
        try:
            changed.release("zoo@main")
        except RefusedError as error:
            refused.append(str(error))

    site.answer = meanwhile
    assert changed.release("zoo@main").status == "verified"
    assert refused == ["Another release to zoo@main is under way."] * 2


def test_editing_the_projects_file_changes_nothing_until_it_is_added_again(changed, site):
    site.file.write_text(site.file.read_text().replace("ship.sh, main", "ship.sh, kids"))
    assert changed.release("zoo@main").status == "verified"
