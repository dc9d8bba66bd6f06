routine: look_up_launches
description: Call search_launches with the boat that the user gave and the since that the system prompt states.

when:
  examples:
    - Please scrap all launches of …
  before: [search_launches]
  guarded: true

tools:
  search_launches: read

inputs:
  boat:
    from: user
    pattern: \p{Lu}[\p{L}'-]*\p{Ll}
  since:
    from: prompt
    pattern: \d{4}-\d{2}-\d{2}

steps:
  - search_launches:
      boat: ${inputs.boat}
      since: ${inputs.since}
