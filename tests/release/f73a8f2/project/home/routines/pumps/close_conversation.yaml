routine: close_conversation
description: Answer a user who needs nothing more.

when:
  examples:
    - Thanks!
  follows: user
  after: [get_pump, get_site]
  guarded: true

steps:
  - say: You are welcome.
