routine: service_check_pump
description: "The whole job: get pump, get site and book visit."

tools:
  get_pump: read
  get_site: read
  book_visit: write

inputs:
  id: string

steps:
  - get_pump:
      id: ${inputs.id}
      output: pump
  - get_site:
      code: ${pump.site.code}
      detail: short
      output: site
  - decision:
      condition: ${pump.hours} >= 500
      if_true:
        - book_visit:
            pump: ${inputs.id}
            note: After ${pump.hours} hours
            output: book_visit_result
  - set_var:
      summary: Pump ${inputs.id} has run ${pump.hours} hours.
  - say: ${summary}

outputs:
  summary: ${summary}
  site: ${site}
