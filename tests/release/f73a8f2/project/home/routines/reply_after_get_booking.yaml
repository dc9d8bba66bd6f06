routine: reply_after_get_booking
description: Tell the user what came of get_booking.

when:
  examples:
    - I am … from … Lane. My email is …
  follows: get_booking
  condition: >-
    ${size(inputs.result) == 6 && inputs.result.status == "booked" && inputs.sent.booking_id in
    inputs.own}
  guarded: true

inputs:
  result:
    type: any
    from: result
    tool: get_booking
  sent:
    type: object
    from: arguments
    tool: get_booking
  own:
    type: list
    from: results
    tool: get_member
    path: bookings.*

steps:
  - say: Booking ${inputs.sent.booking_id} is for ${inputs.result.activity} on ${inputs.result.day}.
