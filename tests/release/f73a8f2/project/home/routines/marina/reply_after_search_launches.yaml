routine: reply_after_search_launches
description: Tell the user what came of search_launches.

when:
  examples:
    - Please scrap all launches of …
  follows: search_launches
  condition: ${inputs.result == "No launches found."}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: search_launches
  sent:
    type: object
    from: arguments
    tool: search_launches

steps:
  - say: There are no launches of ${inputs.sent.boat}.
