routine: cancel_hire
description: Cancel a boat hire that has not begun.
when:
  mentions: [cancel, call off]
  after: [find_customer]
inputs:
  customer_id: {from: result, tool: find_customer}
steps:
  - list_hires:
      customer_id: ${inputs.customer_id}
      output: hires
  - choose:
      var: hire
      among: ${hires.filter(h, h.status == "pending")}
      label: ${item.boat} (${item.hire_id})
      question: Which hire would you like to cancel?
  - choose:
      var: reason
      among: [bad weather, booked by mistake]
      question: What is the reason?
  - confirm: Shall I cancel hire ${hire.hire_id} of the ${hire.boat} (${reason}) and refund ${money(hire.paid, '$')}?
  - cancel_hire:
      hire_id: ${hire.hire_id}
      reason: ${reason}
  - say: Hire ${hire.hire_id} is cancelled, and ${money(hire.paid, '$')} is on its way back to you.
