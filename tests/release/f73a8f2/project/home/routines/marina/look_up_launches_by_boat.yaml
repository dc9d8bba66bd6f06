routine: look_up_launches_by_boat
description: Call search_launches when a request holds these words, whatever else it asks for.

when:
  examples:
    - Please scrap all launches of …
  requests:
    - … launches of {boat} …
  follows: user
  before: [search_launches]

tools:
  search_launches: read

inputs:
  boat:
    from: request
    pattern: "<word>"
  today:
    from: prompt
    pattern: "<today>"

steps:
  - search_launches:
      boat: ${inputs.boat}
      since: ${date(inputs.today)}
