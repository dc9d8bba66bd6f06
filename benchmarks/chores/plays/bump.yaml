# A web service whose pinned dependencies are raised on a branch, in Codex sessions.
files:
  requirements.txt: |
    click==8.1.3
    flask==2.3.2
    jinja2==3.1.2
    requests==2.31.0
    requests-cache==1.1.0
    urllib3==2.0.4
  requirements.lock: "not made yet\n"
  scripts/lock.sh: |
    #!/bin/sh
    set -e
    while read -r pin; do echo "$pin --hash=$(echo "$pin" | cksum | cut -d' ' -f1)"; done < requirements.txt > requirements.lock
    echo "Locked $(wc -l < requirements.lock) packages"
  scripts/check.sh: |
    #!/bin/sh
    while read -r pin; do grep -q "^$pin " requirements.lock || { echo "FAILED: lock is stale for $pin"; exit 1; }; done < requirements.txt
    if grep -q '^flask==3' requirements.txt && grep -q 'flask.escape' app.py; then echo "FAILED: flask has no attribute escape"; exit 1; fi
    if grep -q '^urllib3==3' requirements.txt; then echo "FAILED: requests needs urllib3<3"; exit 1; fi
    echo "6 checks passed"
  app.py: |
    import flask

    def hello(name):
        return flask.escape(name)
  AGENTS.md: "Dependency updates go on a branch deps/NAME-VERSION. Run scripts/lock.sh and scripts/check.sh.\n"
setup: scripts/lock.sh
occasions:
  - agent: codex
    date: 2026-03-04
    turns:
      - user: Bump requests to 2.32.0 and push a branch for review.
      - shell: ls -la && cat AGENTS.md
      - shell: git status -sb
      - shell: grep -n requests requirements.txt requirements.lock
      - shell: git checkout -b deps/requests-2.32.0
      - patch: |
          *** Update File: requirements.txt
          @@
           jinja2==3.1.2
          -requests==2.31.0
          +requests==2.32.0
           requests-cache==1.1.0
      - shell: scripts/lock.sh
      - shell: scripts/check.sh
      - shell: git diff --stat
      - shell: git add requirements.txt requirements.lock && git commit -m "Bump requests to 2.32.0"
      - shell: git push -u origin deps/requests-2.32.0
      - say: Pushed deps/requests-2.32.0.
  - agent: codex
    date: 2026-03-18
    before: &merge b=$(git branch --show-current) && git checkout -q main && git merge -q $b && git push -q
    turns:
      - user: jinja2 has a CVE, we need 3.1.4
      - shell: git status --short --branch
      - shell: sed -n '1,40p' requirements.txt
      - shell: git switch -c deps/jinja2-3.1.4
      - patch: |
          *** Update File: requirements.txt
          @@
          -jinja2==3.1.2
          +jinja2==3.1.4
      - shell: ./scripts/check.sh
      - shell: ./scripts/lock.sh && ./scripts/check.sh
      - shell: git commit -am "Bump jinja2 to 3.1.4"
      - shell: git push -u origin HEAD
      - say: jinja2 is at 3.1.4 on deps/jinja2-3.1.4, which is pushed.
  - agent: codex
    date: 2026-04-07
    before: *merge
    turns:
      - user: Update flask to 3.0.3
      - todo: [Branch, Change the pin, Lock and check, Commit and push]
      - shell: cat requirements.txt
      - shell: git status -sb
      - shell: sed -i 's/^flask==.*/flask==3.0.3/' requirements.txt
      - shell: ./scripts/lock.sh
      - shell: ./scripts/check.sh
      - shell: grep -rn "escape" --include=*.py .
      - patch: |
          *** Update File: app.py
          @@
          -import flask
          +import markupsafe
          @@ def hello(name):
          -    return flask.escape(name)
          +    return markupsafe.escape(name)
      - shell: ./scripts/check.sh
      - shell: git checkout -b deps/flask-3.0.3
      - shell: git add -A && git commit -m "Bump flask to 3.0.3"
      - shell: git push --set-upstream origin deps/flask-3.0.3
      - say: Pushed. Flask 3 dropped `escape`, so app.py now takes it from markupsafe.
  - agent: codex
    date: 2026-04-22
    before: *merge
    turns:
      - user: which version of click are we on?
      - shell: grep click requirements.txt
      - say: 8.1.3.
      - user: bump it to 8.1.7
      - shell: git status -sb
      - shell: git checkout -b deps/click-8.1.7
      - patch: |
          *** Update File: requirements.txt
          @@
          -click==8.1.3
          +click==8.1.7
           flask==3.0.3
      - shell: sh scripts/lock.sh
      - shell: scripts/check.sh
      - shell: git diff
      - shell: git add requirements.txt requirements.lock
      - shell: git commit -m "Bump click from 8.1.3 to 8.1.7"
      - shell: git push -u origin deps/click-8.1.7
      - say: Done, on deps/click-8.1.7.
      - user: add a line to AGENTS.md that we never push to main directly. don't commit it
      - shell: echo "Never push to main directly." >> AGENTS.md
      - say: Added.
  - agent: codex
    date: 2026-05-12
    before: git commit -qam "Say not to push to main" && b=$(git branch --show-current) && git checkout -q main && git merge -q $b && git push -q
    turns:
      - user: please bump urllib3 -> 2.2.2
      - shell: git status -sb && git log --oneline -3
      - shell: nl -ba requirements.txt
      - shell: git checkout -b deps/urllib3-2.2.2
      - patch: |
          *** Update File: requirements.txt
          @@
           requests-cache==1.1.0
          -urllib3==2.0.4
          +urllib3==2.2.2
      - shell: ./scripts/lock.sh
      - shell: ./scripts/check.sh
      - shell: git commit -am "Bump urllib3 to 2.2.2"
      - shell: git push
      - shell: git push -u origin deps/urllib3-2.2.2
      - say: urllib3 2.2.2 is on deps/urllib3-2.2.2.
  - agent: codex
    date: 2026-06-01
    before: *merge
    turns:
      - user: Bump requests-cache to 1.2.1
      - shell: git status -sb
      - shell: grep -n cache requirements.txt
      - shell: git switch -c deps/requests-cache-1.2.1
      - patch: |
          *** Update File: requirements.txt
          @@
          -requests-cache==1.1.0
          +requests-cache==1.2.1
      - shell: ./scripts/lock.sh
      - shell: ./scripts/check.sh
      - shell: git add -A && git commit -m "Bump requests-cache to 1.2.1"
      - shell: git push -u origin HEAD
      - say: Pushed deps/requests-cache-1.2.1.
  - agent: codex
    date: 2026-06-19
    before: *merge
    turns:
      - user: we need requests 2.32.3
      - shell: cat requirements.txt; git status -sb
      - shell: git checkout -b deps/requests-2.32.3
      - shell: sed -i 's/^requests==2.32.0$/requests==2.32.3/' requirements.txt
      - shell: scripts/lock.sh && scripts/check.sh
      - shell: git diff --stat
      - shell: git commit -am "Bump requests to 2.32.3"
      - shell: git push -u origin deps/requests-2.32.3
      - say: Pushed deps/requests-2.32.3.
  - agent: codex
    date: 2026-07-08
    before: *merge
    turns:
      - user: Bump urllib3 to 3.0.0
      - shell: git status -sb
      - shell: grep -n urllib3 requirements.txt
      - shell: git checkout -b deps/urllib3-3.0.0
      - patch: |
          *** Update File: requirements.txt
          @@
          -urllib3==2.2.2
          +urllib3==3.0.0
      - shell: ./scripts/lock.sh
      - shell: ./scripts/check.sh
      - shell: cat scripts/check.sh
      - say: The checks fail, since requests needs urllib3 below 3. I have committed nothing. The change is on deps/urllib3-3.0.0.
