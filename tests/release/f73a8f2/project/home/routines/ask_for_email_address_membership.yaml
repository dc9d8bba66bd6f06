routine: ask_for_email_address_membership
description: Ask for what the agent needs before it can go on.

when:
  examples:
    - Please cancel booking …
    - When is booking …?
    - I want to cancel …
  follows: user
  before: [find_member]
  guarded: true

steps:
  - say: Could you give me the email address on your membership, please?
