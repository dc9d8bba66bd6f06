"""A plugin that chooses which tests run, and in how many processes.

    pytest                  the quick set, which is every test that is not slow, on all cores
    pytest --all            every test, on all cores
    pytest -m slow          what the quick set leaves out
    pytest PATH, or -k      all that is named, slow or not, in one process

A test is slow if it has the mark `slow`, or if it or any of its fixtures asks for the fixture `slow`.
"""

import pytest

LONGEST_SECONDS = 3.0
_MOST_LISTED = 10


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes a second or more, or needs a program or a download")


@pytest.fixture(scope="session")
def slow():
    """A fixture that is costly, or that needs a program or a download, asks for this one."""


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    return 0 if _names_tests(config) and not config.option.all else None


def pytest_itemcollected(item):
    if "slow" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    if _is_quick(config):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_terminal_summary(terminalreporter, config):
    """Only tells, since a busy machine must not fail a run."""
    if not _is_quick(config):
        return
    long = [one for one in terminalreporter.getreports("passed") if one.duration > LONGEST_SECONDS]
    for report in sorted(long, key=lambda one: -one.duration)[:_MOST_LISTED]:
        terminalreporter.line(f"{report.nodeid} took {report.duration:.0f} seconds. If it always does, mark it slow.")
    terminalreporter.line("This was the quick set. Add --all for the slow tests too.")


def _names_tests(config):
    return bool(config.option.file_or_dir or config.option.keyword)


def _is_quick(config):
    return not (config.option.all or config.option.markexpr or _names_tests(config))
