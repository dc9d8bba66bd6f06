routine: ask_for_email_address_membership
description: Ask for what the agent needs before it can go on.

when:
  examples:
    - Hello! I'd like to renew one of my loans.
    - The job is taking forever and I need more time with the jigsaw.
    - Can I extend a loan?
  follows: user
  before: [find_member]
  guarded: true

steps:
  - say: Sure. Could you give me the email address on your membership?
