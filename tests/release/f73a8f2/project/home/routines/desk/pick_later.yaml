routine: pick_later
steps:
  - choose:
      among: [north, south]
      output: branch
  - ask_user:
      question: Which title from the ${branch} branch?
      var: title
  - for_each:
      var: copy
      in: [first, second]
      steps:
        - collect:
            pattern: ${copy} ${title}
            among: [north, south]
            output: found
      collect: ${found}
      output: copies
  - choose: {question: Anything else}
outputs:
  copies: ${copies}
