routine: on_request_scrap_launch_each
description: >-
  Call scrap_launch for each record that search_launches finds, when a request says that and nothing
  more.

when:
  examples:
    - Please scrap all launches of …
  requests:
    - scrap all launches of {boat}

tools:
  search_launches: read
  scrap_launch: write

inputs:
  boat:
    from: request
    pattern: "<word>"
  today:
    from: prompt
    pattern: "<today>"

steps:
  - search_launches:
      boat: ${inputs.boat}
      since: ${date(inputs.today)}
      output: launches_found
  - decision:
      condition: ${size(records(launches_found)) == 0}
      if_true:
        - say: There are no launches of ${inputs.boat}.
      if_false:
        - set_var:
            launch_list: ${records(launches_found)}
        - verify:
            condition: ${launch_list.all(one, mentions(one.boat, inputs.boat))}
            message: The history has no case of anything else.
        - verify:
            condition: ${launch_list.all(one, date(one.at) >= date(inputs.today))}
            message: The history has no case of anything else.
        - verify:
            condition: ${launch_list.all(one, one.state == "planned")}
            message: The history has no case of anything else.
        - verify:
            condition: ${0 < size(launch_list) && size(launch_list) <= 4}
            message: The history has no case of anything else.
        - for_each:
            var: launch
            in: ${launch_list}
            steps:
              - scrap_launch:
                  launch: ${launch.launch}
                  output: outcome
              - verify:
                  condition: ${outcome == "Launch scrapped."}
                  message: The history has no case of anything else.
        - say: All launches of ${inputs.boat} are scrapped.
