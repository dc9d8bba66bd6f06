routine: tell_about_borrowing_renewing_members
description: Give the answer that the agent always gives to this.

when:
  examples:
    - Is there a fee to borrow?
  follows: user
  after: [find_member, get_loan, list_loans]
  guarded: true

steps:
  - say: Borrowing and renewing are free for members.
