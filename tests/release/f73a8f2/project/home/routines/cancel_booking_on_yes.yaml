routine: cancel_booking_on_yes
description: Call cancel_booking once the user has said a plain yes to the agent's read-back of its arguments.

when:
  examples:
    - Go ahead.
    - Yes, please.
  follows: consent
  read_back: [cancel, booking]
  read_back_only: [cancel]
  after: [find_member, get_member]
  condition: ${inputs.booking.booking_id in inputs.own_booking_ids}

tools:
  cancel_booking: write

inputs:
  known_bookings:
    type: list
    from: results
    tool: get_booking
  booking:
    type: object
    from: read_back
    among: ${inputs.known_bookings}
    by: [booking_id]
  own_booking_ids:
    type: list
    from: results
    tool: get_member
    path: bookings.*

steps:
  - confirm: "Shall I go ahead? Cancel booking: booking id ${inputs.booking.booking_id}."
  - cancel_booking:
      booking_id: ${inputs.booking.booking_id}
