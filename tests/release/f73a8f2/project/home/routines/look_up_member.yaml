routine: look_up_member
description: Call find_member with the email that the user gave.

when:
  examples:
    - I am … from … Lane. My email is …
  before: [find_member]
  guarded: true

tools:
  find_member: read

inputs:
  email:
    from: user
    pattern: '[\w.+-]+@[\w-]+(?:\.[\w-]+)+'

steps:
  - find_member:
      email: ${inputs.email}
