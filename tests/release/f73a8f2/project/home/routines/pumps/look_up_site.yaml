routine: look_up_site
description: Call get_site with detail "short" and the code that get_pump returned.

when:
  examples:
    - Service check for pump …
  guarded: true

tools:
  get_site: read

inputs:
  code:
    from: result
    tool: get_pump
    path: site.code

steps:
  - get_site:
      code: ${inputs.code}
      detail: short
