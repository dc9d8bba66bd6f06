routine: reply_after_renew_loan
description: Tell the user what came of renew_loan.

when:
  examples:
    - Yes, please.
    - Sure, thanks!
    - Yep, that's right.
  follows: renew_loan
  condition: ${size(inputs.result) == 4}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: renew_loan

steps:
  - say: >-
      All set: the ${inputs.result.item} is renewed and now due on ${inputs.result.due}. Anything
      else I can do for you?
