routine: on_request_reserve_mooring_least
description: >-
  Call reserve_mooring for the lowest record that list_moorings finds, when a request says that and
  nothing more.

when:
  examples:
    - Reserve the cheapest mooring in the north basin for five nights from …
    - Reserve the cheapest mooring in the lagoon for two nights from …
    - Reserve the cheapest mooring in the old quay for five nights from …
  requests:
    - reserve the cheapest mooring in the {name} for {number} nights from {day}

tools:
  list_moorings: read
  reserve_mooring: write

inputs:
  number:
    from: request
    pattern: "<number>"
  day:
    from: request
    pattern: "<weekday>"
  name:
    from: request
    choices: [lagoon, north basin, old quay]
  today:
    from: prompt
    pattern: "<today>"

steps:
  - set_var:
      harbour_codes:
        lagoon: LG
        north basin: NB
        old quay: OQ
  - verify:
      condition: ${0 < number(inputs.number) && number(inputs.number) < 10}
      message: The history has no case of anything else.
  - list_moorings:
      harbour: ${harbour_codes[lower(inputs.name)]}
      output: moorings_found
  - decision:
      condition: ${size(moorings_found.moorings) == 0}
      if_true:
        - hand_over: There is nothing to do.
  - set_var:
      mooring: ${least(moorings_found.moorings, 'price')}
  - verify:
      condition: >-
        ${size(moorings_found.moorings) < 3 || last(moorings_found.moorings) !=
        least(moorings_found.moorings, 'price')}
      message: The search may have left some out.
  - reserve_mooring:
      berth: ${mooring.berth}
      nights: ${number(inputs.number)}
      start: ${date(inputs.day, inputs.today, 'future')}
      output: outcome
  - verify:
      condition: ${outcome.status == "held"}
      message: The history has no case of anything else.
  - say: >-
      Berth ${mooring.berth} is reserved from ${say_date(date(inputs.day, inputs.today, 'future'))}.
      The reference is ${outcome.reference}.
