routine: look_up_tide_by_day
description: Call get_tide when a request holds these words, whatever else it asks for.

when:
  examples:
    - How high is the tide on …?
  requests:
    - … tide on {day} …
  follows: user
  before: [get_tide]

tools:
  get_tide: read

inputs:
  day:
    from: request
    pattern: "<date>"
  today:
    from: prompt
    pattern: "<today>"

steps:
  - get_tide:
      day: ${date(inputs.day, inputs.today)}
