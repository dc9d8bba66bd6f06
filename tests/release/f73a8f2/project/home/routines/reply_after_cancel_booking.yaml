routine: reply_after_cancel_booking
description: Tell the user what came of cancel_booking.

when:
  examples:
    - Go ahead.
    - Yes, please.
  follows: cancel_booking
  condition: ${size(inputs.result) == 3 && inputs.result.status == "cancelled"}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: cancel_booking
  sent:
    type: object
    from: arguments
    tool: cancel_booking

steps:
  - decision:
      condition: ${inputs.result.refund > 0}
      if_true:
        - say: >-
            Booking ${inputs.sent.booking_id} is cancelled. Your refund is
            ${money(inputs.result.refund, "$")}.
      if_false:
        - hand_over: The history has no wording for this case.
