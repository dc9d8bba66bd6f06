routine: report_writes
description: Tell the user what came of each call to reserve_mooring since they last spoke.

when:
  examples:
    - Reserve the cheapest mooring in the north basin for five nights from …
    - Reserve the cheapest mooring in the lagoon for two nights from …
    - Reserve the cheapest mooring in the old quay for five nights from …
  follows: reserve_mooring
  guarded: true

inputs:
  calls:
    type: list
    from: calls
    tool: reserve_mooring

steps:
  - for_each:
      var: call
      in: ${inputs.calls}
      steps:
        - decision:
            condition: ${call.tool == "reserve_mooring"}
            if_true:
              - decision:
                  condition: ${size(call.result) == 2 && call.result.status == "held"}
                  if_true:
                    - say: Your request to reserve your mooring has been successfully processed.
                  if_false:
                    - hand_over: The history has no wording for this case.
