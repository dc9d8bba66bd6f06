routine: look_up_member
description: Call find_member with the email that the user gave.

when:
  examples:
    - Can I extend a loan? My email is …
    - hey, need to renew the belt sander. You'll find me under …
    - Hi, can I renew the belt sander? My email is …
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
