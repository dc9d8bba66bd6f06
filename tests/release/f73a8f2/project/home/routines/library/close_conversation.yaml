routine: close_conversation
description: Answer a user who needs nothing more.

when:
  examples:
    - Great, thanks. Bye!
    - Thanks a lot!
    - No, thank you.
  follows: user
  after: [find_member, get_loan, list_loans]
  guarded: true

steps:
  - say: You're welcome! Have a great day.
