routine: on_request_order_inspection_if_none
description: >-
  Call order_inspection if find_inspections finds nothing, when a request says that and nothing
  more.

when:
  examples:
    - If … had no inspection in the last … weeks, order one for tomorrow at …
  requests:
    - if {boat} had no inspection in the last {span}, order one for {day} at {time}

tools:
  find_inspections: read
  order_inspection: write

inputs:
  day:
    from: request
    pattern: "<date>"
  time:
    from: request
    pattern: "<time>"
  boat:
    from: request
    pattern: "<word>"
  span:
    from: request
    pattern: "<span>"
  today:
    from: prompt
    pattern: "<today>"

steps:
  - set_var:
      hours:
        - 7
        - 17
  - verify:
      condition: ${date(inputs.day, inputs.today) >= date(inputs.today)}
      message: The history has no case of anything else.
  - find_inspections:
      boat: ${inputs.boat}
      since: ${earlier(date(inputs.today), inputs.span)}
      output: inspections_found
  - decision:
      condition: ${size(records(inspections_found)) > 0}
      if_true:
        - hand_over: There is nothing to do.
  - set_var:
      at: ${date(inputs.day, inputs.today)} ${clock(inputs.time, hours)}
  - order_inspection:
      at: ${at}
      boat: ${inputs.boat}
      output: outcome
  - verify:
      condition: ${outcome == "Ordered."}
      message: The history has no case of anything else.
  - say: An inspection of ${inputs.boat} is ordered.
