import re
import subprocess
import sys

import httpx2
import pytest

from tests.server.site import form_key

pytestmark = pytest.mark.slow

SHORT = "from wellworn.cli import demo, main; demo.CONVERSATIONS, demo.NEWCOMERS, demo.DAYS = 30, 4, 3; main()"
SECTIONS = ("/", "/inbox", "/routines", "/conversations", "/runs", "/plans", "/facts", "/skills", "/audit")


def test_serve_opens_every_page_filled_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", SHORT, "demo", "--serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = next(found[1] for line in demo.stderr if (found := re.match(r"Dashboard: (\S+)", line)))
            with httpx2.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True) as http:
                pages = {path: http.get(path).raise_for_status().text for path in SECTIONS}
                run = re.search(r'href="(/runs/\w+)"', pages["/inbox"])[1]
                asking = http.get(run).text
                answer = {"answer": "yes", "proceed": "yes", "place": re.search(r'"place" value="(.*?)"', asking)[1]}
                receipt = http.post(f"{run}/answer", data=answer | {"form_key": form_key(asking)}).text
            demo.terminate()
            assert ("Traceback" in demo.stderr.read(), demo.wait()) == (False, 0)
        finally:
            demo.kill()
    assert [path for path, page in pages.items() if "card empty" in page] == []
    assert re.findall(r"<h2>(.*?)</h2>", pages["/inbox"]) == [
        "Waiting runs",
        "Routines",
        "Sensitive facts",
        "Capability gaps",
    ]
    assert ("<b>renew_loan</b>" in receipt, '">done</span>' in receipt) == (True, True)
    assert list(tmp_path.iterdir()) == []
