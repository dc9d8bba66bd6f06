routine: look_up_member_and_booking
description: >-
  Call get_member with the member id that find_member returned. Then call get_booking for each
  booking id that it lists.

when:
  examples:
    - I am … from … Lane. My email is …
  guarded: true

tools:
  get_member: read
  get_booking: read

inputs:
  member_id:
    from: result
    tool: find_member

steps:
  - get_member:
      member_id: ${inputs.member_id}
      output: member
  - for_each:
      var: booking_id
      in: ${member.bookings}
      steps:
        - get_booking:
            booking_id: ${booking_id}
