routine: look_up_pump
description: Call get_pump with the id that the user gave.

when:
  examples:
    - Service check for pump …
  before: [get_pump]
  guarded: true

tools:
  get_pump: read

inputs:
  id:
    from: user
    pattern: P\d{4}

steps:
  - get_pump:
      id: ${inputs.id}
