routine: look_up_inspections_by_boat_span
description: Call find_inspections when a request holds these words, whatever else it asks for.

when:
  examples:
    - If … had no inspection in the last … weeks, order one for tomorrow at …
  requests:
    - … if {boat} … last {span} …
  follows: user
  before: [find_inspections]

tools:
  find_inspections: read

inputs:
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
  - find_inspections:
      boat: ${inputs.boat}
      since: ${earlier(date(inputs.today), inputs.span)}
