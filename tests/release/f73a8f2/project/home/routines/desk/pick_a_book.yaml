routine: pick_a_book
when:
  requests: Pick a book for me
tools: {choose: read, collect: read}
steps:
  - choose
  - choose: {shelf: B}
  - choose:
      among: [Emma, Persuasion]
      question: Which book?
      output: book
  - collect: {parcel: P17, output: parcel}
  - collect:
      pattern: ${book}
      question: Where is it?
      output: found
  - collect
  - say: I have ${parcel} and ${found}.
