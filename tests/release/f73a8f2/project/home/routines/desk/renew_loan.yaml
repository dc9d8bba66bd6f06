routine: renew_loan
inputs:
  loan_id: string
steps:
  - get_loan:
      id: ${inputs.loan_id}
      output: loan
  - confirm: Shall I renew ${loan.title}?
  - renew:
      id: ${inputs.loan_id}
      output: renewed
  - verify: ${renewed.due} > ${loan.due}
outputs:
  due: ${renewed.due}
