# The call that the model makes on each later occasion, given the request and the routine's inputs.
# `calls_around` are the looks that it still needs for an input, or to explain a stop.
# `calls_to_mend` are those of the play from a failure up to its mend.
release:
  - {routine: release, inputs: {version: 0.6.1, date: "2026-05-28", note: Add Oban to the ports.}}
  - routine: release
    inputs: {version: 0.7.0, date: "2026-06-15", note: The README says which Python is needed.}
    calls_around: 1
    calls_to_mend: 3
  - routine: release
    inputs: {version: 1.0.0, date: "2026-07-02", note: "The API is now \"stable\".\n- Add St Malo to the ports."}
bump:
  - {routine: bump, inputs: {name: requests-cache, version: 1.2.1}}
  - {routine: bump, inputs: {name: requests, version: 2.32.3}}
  - {routine: bump, inputs: {name: urllib3, version: 3.0.0}, calls_around: 1}
tenant:
  - {routine: add_tenant, inputs: {name: stark-industries, region: us-east, seats: "1200"}}
  - {routine: add_tenant, inputs: {name: globex, region: eu-west, seats: "15"}, calls_around: 1}
  - {routine: add_tenant, inputs: {name: tyrell, region: ap-south, seats: "60"}}
