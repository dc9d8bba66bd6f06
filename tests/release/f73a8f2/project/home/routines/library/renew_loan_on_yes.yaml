routine: renew_loan_on_yes
description: Call renew_loan once the user has said a plain yes to the agent's read-back of its arguments.

when:
  examples:
    - Yes, please.
    - Sure, thanks!
    - Yep, that's right.
  follows: consent
  read_back: [renew, loan]
  not_read_back: [damage, report]
  read_back_only: [borrowing, due, free, loan, members, renew, two, weeks]
  after: [find_member, list_loans]
  condition: ${inputs.loan.loan_id in inputs.own_loan_ids}

tools:
  renew_loan: write

inputs:
  known_loans:
    type: list
    from: results
    tool: get_loan
  loan:
    type: object
    from: read_back
    among: ${inputs.known_loans}
    by: [loan_id]
  own_loan_ids:
    type: list
    from: results
    tool: list_loans
    path: loan_ids.*

steps:
  - confirm: "Shall I go ahead? Renew loan: loan id ${inputs.loan.loan_id}."
  - renew_loan:
      loan_id: ${inputs.loan.loan_id}
