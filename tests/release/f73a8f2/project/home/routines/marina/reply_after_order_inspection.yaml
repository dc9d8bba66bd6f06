routine: reply_after_order_inspection
description: Tell the user what came of order_inspection.

when:
  examples:
    - If … had no inspection in the last … weeks, order one for tomorrow at …
  follows: order_inspection
  condition: ${inputs.result == "Ordered."}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: order_inspection
  sent:
    type: object
    from: arguments
    tool: order_inspection

steps:
  - say: An inspection of ${inputs.sent.boat} is ordered.
