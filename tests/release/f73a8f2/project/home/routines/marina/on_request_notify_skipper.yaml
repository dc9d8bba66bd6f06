routine: on_request_notify_skipper
description: Call notify_skipper when a request says that and nothing more.

when:
  examples:
    - Tell wen … isn't tied up'
  requests:
    - tell {name} '{text}'

tools:
  notify_skipper: write

inputs:
  text:
    from: request
    pattern: "<quoted>"
  name:
    from: request
    pattern: "<word>"

steps:
  - set_var:
      addresses:
        ilse: ilse.brandt@quay.test
        tomas: tomas.okafor@quay.test
        wen: wen.laurent@quay.test
      to: ${addresses[lower(inputs.name)]}
  - notify_skipper:
      text: ${inputs.text}
      to: ${to}
      output: outcome
  - verify:
      condition: ${outcome == "Delivered."}
      message: The history has no case of anything else.
  - say: I told ${title(inputs.name)} '${inputs.text}'.
