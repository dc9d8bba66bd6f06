routine: on_request_scrap_launch_earliest
description: >-
  Call scrap_launch for the earliest record that search_launches finds, when a request says that and
  nothing more.

when:
  examples:
    - Scrap the first launch on …
    - Can you call off the first launch on …?
  requests:
    - call off the first launch on {day}
    - scrap the first launch on {day}

tools:
  search_launches: read
  scrap_launch: write

inputs:
  day:
    from: request
    pattern: "<date>"
  today:
    from: prompt
    pattern: "<today>"

steps:
  - search_launches:
      day: ${date(inputs.day, inputs.today)}
      output: launches_found
  - decision:
      condition: ${size(records(launches_found)) == 0}
      if_true:
        - hand_over: There is nothing to do.
  - set_var:
      launch: ${least(records(launches_found), 'at')}
  - verify:
      condition: ${launch.state == "planned"}
      message: The history has no case of anything else.
  - scrap_launch:
      launch: ${launch.launch}
      output: outcome
  - verify:
      condition: ${outcome == "Launch scrapped."}
      message: The history has no case of anything else.
  - say: The launch of ${launch.boat} on ${say_date(date(inputs.day, inputs.today))} is scrapped.
