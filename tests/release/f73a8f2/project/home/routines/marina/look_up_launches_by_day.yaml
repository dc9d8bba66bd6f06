routine: look_up_launches_by_day
description: Call search_launches when a request holds these words, whatever else it asks for.

when:
  examples:
    - Scrap the first launch on …
    - Can you call off the first launch on …?
  requests:
    - … launch on {day} …
  follows: user
  before: [search_launches]

tools:
  search_launches: read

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
