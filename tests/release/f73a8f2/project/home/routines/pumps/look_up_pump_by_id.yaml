routine: look_up_pump_by_id
description: Call get_pump when a request holds these words, whatever else it asks for.

when:
  examples:
    - Service check for pump …
  requests:
    - … pump {id} …
  follows: user
  before: [get_pump]

tools:
  get_pump: read

inputs:
  id:
    from: request
    pattern: P\d{4}

steps:
  - get_pump:
      id: ${inputs.id}
