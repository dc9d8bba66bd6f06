routine: close_conversation
description: Answer a user who needs nothing more.

when:
  examples:
    - Thanks, that is all.
  follows: user
  after: [find_member, get_booking, get_member]
  guarded: true

steps:
  - say: You are welcome! Have a great day.
