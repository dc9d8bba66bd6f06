routine: explain_failed_find_member
description: Tell the user that find_member has failed.

when:
  examples:
    - The job is taking forever and I need more time with the jigsaw. My email is …
    - My email is …
    - Hello! I'd like to renew one of my loans. You'll find me under …
  follows: find_member failed
  condition: '${inputs.error == "Error: no member has that email"}'
  guarded: true

inputs:
  error:
    from: error
    tool: find_member

steps:
  - say: >-
      Sorry, I couldn't find a member under that email address. Could you check it and send it
      again?
