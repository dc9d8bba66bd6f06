routine: on_request_get_tide
description: Call get_tide when a request says that and nothing more.

when:
  examples:
    - How high is the tide on …?
  requests:
    - how high is the tide on {day}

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
      output: tide_found
  - say: >-
      The tide on ${say_date(date(inputs.day, inputs.today))} reaches ${tide_found.centimetres}
      centimetres.
