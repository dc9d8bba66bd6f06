routine: report_writes
description: Tell the user what came of each call to cancel_lesson or move_lesson since they last spoke.

when:
  examples:
    - Please go ahead.
  follows: [cancel_lesson, move_lesson]
  guarded: true

inputs:
  calls:
    type: list
    from: calls
    tool: [cancel_lesson, move_lesson]

steps:
  - set_var:
      kinds: {}
  - for_each:
      var: call
      in: ${inputs.calls}
      steps:
        - decision:
            condition: ${call.tool == "cancel_lesson"}
            if_true:
              - decision:
                  condition: ${size(call.result) == 3 && call.result.state == "done"}
                  if_true:
                    - say: Lesson ${call.sent.lesson_id} has been cancelled.
                    - decision:
                        condition: ${call.result.balance_change < 0}
                        if_true:
                          - say: >-
                              A refund of ${money(-call.result.balance_change, "$")} will be issued
                              to your ${kind(call.sent.wallet_id, kinds)}.
                        if_false:
                          - decision:
                              condition: ${call.result.balance_change != 0}
                              if_true:
                                - hand_over: The history has no wording for this case.
                  if_false:
                    - hand_over: The history has no wording for this case.
        - decision:
            condition: ${call.tool == "move_lesson"}
            if_true:
              - decision:
                  condition: ${size(call.result) == 3 && call.result.state == "done"}
                  if_true:
                    - say: Lesson ${call.sent.lesson_id} has been moved.
                    - decision:
                        condition: ${call.result.balance_change > 0}
                        if_true:
                          - say: >-
                              A charge of ${money(call.result.balance_change, "$")} will be applied
                              to your ${kind(call.sent.wallet_id, kinds)}.
                        if_false:
                          - decision:
                              condition: ${call.result.balance_change < 0}
                              if_true:
                                - say: >-
                                    A refund of ${money(-call.result.balance_change, "$")} will be
                                    issued to your ${kind(call.sent.wallet_id, kinds)}.
                              if_false:
                                - decision:
                                    condition: ${call.result.balance_change != 0}
                                    if_true:
                                      - hand_over: The history has no wording for this case.
                  if_false:
                    - hand_over: The history has no wording for this case.
  - say: Is there anything else I can help you with?
