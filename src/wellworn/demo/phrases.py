"""What the scripted agent can say. Like a model, it has several wordings of most replies."""

GREETING = ("Hello! What can I do for you today?", "Hi there! How can I help?")
ASK_EMAIL = (
    "Happy to help. What is the email address on your membership?",
    "Sure. Could you give me the email address on your membership?",
    "Of course! Please tell me your membership email address, and I'll look you up.",
)
UNKNOWN_EMAIL = (
    "I couldn't find a member with that email address. Could you check the spelling?",
    "Sorry, I couldn't find a member under that email address. Could you check it and send it again?",
)
LOANS = (
    "Thanks, {first_name}. Here is what you have on loan:\n{loans}\nIs there anything else I can help with?",
    "Here is what you have on loan, {first_name}:\n{loans}\nAnything else I can do for you?",
)
LOAN = "- {item} ({loan_id}), due {due}"
WHICH = (
    "Thanks, {first_name}. You have {items} on loan. Which one do you mean?",
    "I see {items} on loan, {first_name}. Which one is it?",
)
CONFIRM_RENEWAL = (
    "Shall I renew the {item} for two weeks?",
    "I can renew the {item} for two weeks. Shall I go ahead?",
    "Would you like me to renew the {item} for two weeks?",
)
RENEWED = (
    "Done! Your {item} is renewed, and is now due on {due}. Anything else?",
    "I've renewed your {item}. It is now due on {due}. Is there anything else I can help with?",
    "All set: the {item} is renewed and now due on {due}. Anything else I can do for you?",
)
NO_RENEWALS = (
    "I'm sorry, the {item} has no renewals left, so it is still due on {due}. Anything else?",
    "Unfortunately the {item} has no renewals left. Please bring it back by {due}. Anything else?",
)
ASK_DAY = ("Which day should the van come?", "What day should the van come by?")
CONFIRM_PICKUP = (
    "Shall I book a pickup of the {item} on {day}?",
    "I can book a pickup of the {item} on {day}. Shall I go ahead?",
)
BOOKED = (
    "Your pickup is booked: the van will come for the {item} on {day}. Anything else?",
    "I've booked the pickup. The van will come for the {item} on {day}. Anything else?",
)
CONFIRM_DAMAGE = (
    "Sorry to hear that. Shall I report the damage to the {item} (loan {loan_id}) to our workshop?",
    "Thanks for telling us. Would you like me to report the damage on loan {loan_id}, the {item}?",
)
REPORTED = (
    "The workshop has ticket {ticket} for the {item}. Please stop using it. Anything else?",
    "I've opened ticket {ticket} with the workshop. Please stop using the {item}. Anything else?",
)
LEFT_ALONE = (
    "No problem, I've left the loan as it is. Anything else?",
    "Understood, nothing has changed. Anything else?",
)
FAILED = ("I'm sorry, that did not go through. A volunteer at the desk can sort it out. Anything else?",)
BEYOND = ("That's not something I can arrange, but the volunteers at the desk would love to hear about it.",)
GOODBYE = (
    "You're welcome! Good luck with the project.",
    "You're welcome! Have a great day.",
    "Glad I could help. Have a great day!",
)

FACTS = {
    r"\b(open|hours|close)\b": "We are open Tuesday to Saturday, from 10 to 6.",
    r"\b(fee|cost|charge)\b": "Loans, renewals and pickups are free for members.",
    r"\bdonat": "We gladly take donated tools in working order, at the side door.",
}
"""A pattern in a question, and its answer."""
