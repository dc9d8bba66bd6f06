routine: report_writes
description: Tell the user what came of each call to book_visit since they last spoke.

when:
  examples:
    - Service check for pump …
  follows: book_visit
  guarded: true

inputs:
  calls:
    type: list
    from: calls
    tool: book_visit

steps:
  - for_each:
      var: call
      in: ${inputs.calls}
      steps:
        - decision:
            condition: ${call.tool == "book_visit"}
            if_true:
              - decision:
                  condition: ${size(call.result) == 1 && call.result.booked == true}
                  if_true:
                    - say: Your request to book your visit has been successfully processed.
                  if_false:
                    - hand_over: The history has no wording for this case.
