routine: close_conversation_2
description: Answer a user who needs nothing more.

when:
  examples:
    - Great, thanks. Bye!
    - No, thank you.
    - Thanks a lot!
  follows: user
  before: [find_member]
  guarded: true

steps:
  - say: You're welcome!
