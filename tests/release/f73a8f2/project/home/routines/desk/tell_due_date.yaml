routine: tell_due_date
when:
  mentions: [due, overdue]
tools: {get_loan: read}
inputs:
  loan_id:
    from: user
    pattern: L\d{4}
steps:
  - get_loan:
      id: ${inputs.loan_id}
      output: loan
  - say: ${loan.title} is due on ${loan.due}.
