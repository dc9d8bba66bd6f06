routine: reply_after_find_inspections
description: Tell the user what came of find_inspections.

when:
  examples:
    - If … had no inspection in the last … weeks, order one for tomorrow at …
  follows: find_inspections
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: find_inspections
  sent:
    type: object
    from: arguments
    tool: find_inspections

steps:
  - say: ${inputs.sent.boat} was inspected five days ago.
