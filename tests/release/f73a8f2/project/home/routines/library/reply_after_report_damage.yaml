routine: reply_after_report_damage
description: Tell the user what came of report_damage.

when:
  examples:
    - Yep, that's right.
    - Yes, go ahead.
  follows: report_damage
  condition: ${size(inputs.result) == 3}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: report_damage

steps:
  - say: >-
      The workshop has ticket ${inputs.result.ticket} for the ${inputs.result.item}. Please stop
      using it. Anything else?
