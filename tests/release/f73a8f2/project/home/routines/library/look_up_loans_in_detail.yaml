routine: look_up_loans_in_detail
description: >-
  Call list_loans with the member id that find_member returned. Then call get_loan for each loan id
  that it lists.

when:
  examples:
    - hey, need to renew the belt sander. You'll find me under …
    - Can I extend a loan? My email is …
    - hey, need to renew the sewing machine. You'll find me under …
  guarded: true

tools:
  list_loans: read
  get_loan: read

inputs:
  member_id:
    from: result
    tool: find_member
    path: member_id

steps:
  - list_loans:
      member_id: ${inputs.member_id}
      output: loans
  - for_each:
      var: loan_id
      in: ${loans.loan_ids}
      steps:
        - get_loan:
            loan_id: ${loan_id}
