routine: ask_for_details
description: Ask for what the agent needs before it can go on.

when:
  examples:
    - Good morning
    - Hi there!
  follows: user
  before: [find_member]
  guarded: true

steps:
  - say: Hi there! How can I help?
