# An operations repository in which tenants are set up, by both agents.
files:
  .gitignore: "*.log\n"
  tenants/acme.yaml: |
    name: acme
    region: eu-west
    seats: 25
    backups: daily
  gateway/hosts.conf: |
    # Hosts that the gateway answers for.
    hosts {
      acme.example.test -> acme;
      # end of tenants
    }
  bin/validate: |
    #!/bin/sh
    for file in tenants/*.yaml; do
      name=$(basename "$file" .yaml)
      grep -Eq '^region: (eu-west|us-east|ap-south)$' "$file" || { echo "$file: unknown region" >&2; exit 2; }
      grep -q -- "-> $name;" gateway/hosts.conf || { echo "$name has no host" >&2; exit 2; }
    done
    echo "ok: $(ls tenants | wc -l) tenants"
  bin/provision: |
    #!/bin/sh
    [ "$2" = --apply ] || { echo "would create the database $1 (pass --apply)"; exit 0; }
    [ -e "state/$1" ] && { echo "$1 exists" >&2; exit 1; }
    mkdir -p state && cksum < "tenants/$1.yaml" > "state/$1" && echo "created the database $1"
  README.md: "Add tenants/NAME.yaml and a host, run bin/validate, then bin/provision NAME --apply, and commit.\n"
occasions:
  - agent: claude-code
    date: 2026-03-05
    turns:
      - user: "Onboard a new tenant: globex, us-east, 40 seats."
      - shell: ls -R . | head -30
      - read: README.md
      - read: tenants/acme.yaml
      - write: [tenants/globex.yaml, "name: globex\nregion: us-east\nseats: 40\nbackups: daily\n"]
      - read: gateway/hosts.conf
      - edit: [gateway/hosts.conf, "  acme.example.test -> acme;\n", "  acme.example.test -> acme;\n  globex.example.test -> globex;\n"]
      - shell: bin/validate
      - shell: bin/provision globex
      - shell: bin/provision globex --apply
      - shell: git status --short
      - shell: git add -A && git commit -m "Add tenant globex" && git push
      - say: globex is set up in us-east with 40 seats.
  - agent: codex
    date: 2026-03-24
    turns:
      - user: set up initech as a tenant in eu-west with 10 seats
      - shell: cat README.md && ls tenants
      - shell: cat tenants/globex.yaml gateway/hosts.conf
      - patch: |
          *** Add File: tenants/initech.yaml
          +name: initech
          +region: eu-west
          +seats: 10
          +backups: daily
          *** Update File: gateway/hosts.conf
          @@
             globex.example.test -> globex;
          +  initech.example.test -> initech;
             # end of tenants
      - shell: ./bin/validate
      - shell: ./bin/provision initech --apply
      - shell: git add tenants/initech.yaml gateway/hosts.conf state && git commit -m "Add tenant initech"
      - shell: git push origin main
      - say: initech is provisioned and pushed.
  - agent: claude-code
    date: 2026-04-09
    turns:
      - user: New customer Hooli signed. Please add the tenant (hooli), 250 seats, they're in us-east
      - shell: cat tenants/initech.yaml
      - shell: |-
          cat > tenants/hooli.yaml <<'EOF'
          name: hooli
          region: us-east
          seats: 250
          backups: daily
          EOF
      - shell: bin/validate
      - read: gateway/hosts.conf
      - edit: [gateway/hosts.conf, "  # end of tenants", "  hooli.example.test -> hooli;\n  # end of tenants"]
      - shell: bin/validate && bin/provision hooli --apply
      - shell: git add -A && git commit -m "Add tenant hooli"
      - shell: git push
      - shell: git log --oneline -3
      - say: hooli is live.
  - agent: codex
    date: 2026-04-28
    turns:
      - user: how many seats does acme have? raise it to 30
      - shell: cat tenants/acme.yaml
      - patch: |
          *** Update File: tenants/acme.yaml
          @@
          -seats: 25
          +seats: 30
      - shell: bin/validate && git commit -am "Give acme 30 seats" && git push
      - say: It had 25, and now has 30.
      - user: Also add tenant umbrella. 75 seats, Mumbai region.
      - shell: cat gateway/hosts.conf
      - patch: |
          *** Update File: gateway/hosts.conf
          @@
          +  umbrella.example.test -> umbrella;
             # end of tenants
      - patch: |
          *** Add File: tenants/umbrella.yaml
          +name: umbrella
          +region: mumbai
          +seats: 75
          +backups: daily
      - shell: bin/validate
      - shell: grep -n region bin/validate
      - patch: |
          *** Update File: tenants/umbrella.yaml
          @@
          -region: mumbai
          +region: ap-south
      - shell: bin/validate
      - shell: bin/provision umbrella --apply
      - shell: git add . && git commit -m "Add tenant umbrella" && git push
      - say: umbrella is set up in ap-south, which is the Mumbai region.
  - agent: claude-code
    date: 2026-05-14
    turns:
      - user: add tenant wonka / eu-west / 5 seats
      - glob: tenants/*.yaml
      - read: tenants/hooli.yaml
      - read: gateway/hosts.conf
      - edit: [gateway/hosts.conf, "  umbrella.example.test -> umbrella;", "  umbrella.example.test -> umbrella;\n  wonka.example.test -> wonka;"]
      - write: [tenants/wonka.yaml, "name: wonka\nregion: eu-west\nseats: 5\nbackups: daily\n"]
      - shell: ./bin/validate; echo "exit $?"
      - shell: ./bin/provision wonka --apply 2>&1 | tail -3
      - shell: git add -A && git status --short
      - shell: git commit -m "Onboard tenant wonka" && git push origin main
      - say: wonka is set up.
  - agent: codex
    date: 2026-06-03
    turns:
      - user: Onboard stark-industries, us-east, 1200 seats
      - shell: ls tenants && cat tenants/wonka.yaml
      - shell: tail -5 gateway/hosts.conf
      - patch: |
          *** Add File: tenants/stark-industries.yaml
          +name: stark-industries
          +region: us-east
          +seats: 1200
          +backups: daily
          *** Update File: gateway/hosts.conf
          @@
          +  stark-industries.example.test -> stark-industries;
             # end of tenants
      - shell: bin/validate
      - shell: bin/provision stark-industries --apply
      - shell: git add -A && git commit -m "Add tenant stark-industries"
      - shell: git push
      - say: stark-industries is provisioned.
  - agent: claude-code
    date: 2026-06-22
    turns:
      - user: Please add globex as a tenant, eu-west, 15 seats
      - shell: ls tenants state
      - read: tenants/globex.yaml
      - shell: git log --oneline -- tenants/globex.yaml
      - say: globex is already a tenant, in us-east with 40 seats, so I have changed nothing. Should I move it, or use another name?
  - agent: claude-code
    date: 2026-07-10
    turns:
      - user: new tenant tyrell, ap-south, 60 seats
      - read: tenants/wonka.yaml
      - write: [tenants/tyrell.yaml, "name: tyrell\nregion: ap-south\nseats: 60\nbackups: daily\n"]
      - read: gateway/hosts.conf
      - edit: [gateway/hosts.conf, "  # end of tenants\n", "  tyrell.example.test -> tyrell;\n  # end of tenants\n"]
      - shell: bin/validate
      - shell: bin/provision tyrell
      - shell: bin/provision tyrell --apply
      - shell: git add -A && git commit -m "Add tenant tyrell"
      - shell: git push
      - say: tyrell is set up.
