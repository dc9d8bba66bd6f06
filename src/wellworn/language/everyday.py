"""Everyday English words that tell nothing of the person who uses them, however few others did."""

import re

from wellworn.language import english
from wellworn.language.words import stem, stems

_VERBS = """
    accept allow answer appear arrange arrive ask become begin believe bring build buy call carry catch change choose
    come consider continue copy cover cut decide delay describe discuss draw end expect explain fall feel fill finish
    fix follow forget give go handle happen hear help hold hope include invite join keep know learn leave let like look
    lose make mean meet mention miss note notice offer open pass pick place plan postpone prefer prepare pull push
    raise reach receive remember remind repeat report require review say see seem sell share shift sort speak spend
    split stand stay suggest swap switch take talk tell tidy try turn understand use wait want wish work
"""
_OTHERS = """
    able ago ahead almost along already always around away back behind below best better between big bit busy came
    certain clear company couple current day different done down during early either end enough even ever everybody
    everyone everything far few following forward free full gave given going gone good got great group idea inside
    instead kept kind late left less little long longer lot made many met moment more morning much name need new number
    off old ones open other own part past people person possible previous problem quick quite ready really reason
    recent rest rid right said same sent several short since small someone something soon still sure taken team thing
    think through time together told took toward under until upcoming urgent usual way week whole within wrong yet
"""

EVERYDAY = stems(frozenset({*_VERBS.split(), *_OTHERS.split(), *english.READ_VERBS, *english.WRITE_VERBS}))
"""As stems."""

_NOUNS = """
    access account action address advice agenda album alert analysis anniversary app apple area art article audit baby
    backlog backup bag balance bank base basket batch beach bed bike bill birthday blog board boat body bonus bottle box
    brainstorm branch brand bread break breakfast brief budget bug business cake calendar camp campaign car card care
    career case cat catchup centre chair channel chart chat checkin checklist child church city claim class cleanup
    client clinic club coach code coffee committee concert contact content contract cost council country course cream
    credit crew cup cycle dance data database date deadline deal debrief deck demo dentist design desk detail diary diet
    dinner dish dive doc doctor dog door draft drink drive duty egg email engine entry error essay estimate event exam
    exercise expense fair family farm feature fee feedback festival field file film finance flat flight floor flower
    focus folder food forecast form forum friend fruit fund game garage garden gift goal grocery growth guest guide gym
    hall handover health hire history holiday home hotel hour house huddle image inbox index insight interview intro
    inventory invoice island issue item job journal journey juice key kickoff kid kitchen lab label lake lane laptop
    launch laundry law lead lecture lesson letter level library light line link load loan log logo lunch machine mail
    manual map market match meal media meetup member memo menu message metric milestone milk model module money month
    movie music network news night notebook office offsite oil order outline overview pack page paint panel paper park
    party patch path payroll phase phone photo picture piece pilot pipeline pitch plant platform play playlist point
    policy pool portal practice price print priority process product profile program project proposal quarter queue
    quiz quote race rate recap receipt recipe record refresh rehearsal release rent repair research resource result
    retreat retro retrospective revenue ride risk road roadmap role rollout room round roundup route safety salad sale
    sample school scope score screen script season seat security seminar series service setup sheet ship shoe shop site
    size sketch skill slide social song soup source space spec sport sprint staff stage standup station status step
    stock store story strategy street study style summary summer summit supply support survey sync system table target
    task tax tea tech template term test text theme ticket timeline title tool topic tour town track trade traffic train
    trash travel tree trial trip unit upgrade user value video view village visit walk wall water webinar website
    weekend window wine winter word workflow workout workshop world year yoga zone
"""
_THINGS = stems(frozenset({*_VERBS.split(), *_NOUNS.split(), *english.READ_VERBS, *english.DEEDS}))
_OF_A_NOUN = re.compile(r"\w{3}(?:[ts]ion|ment|ness|ship|[ae]nce|ity|ics|ure|ogy|ing)s?$")


def names_a_thing(word: str) -> bool:
    """Whether a word in lower case is known as a noun or a verb, or has the ending of a noun."""
    return stem(word) in _THINGS or _OF_A_NOUN.search(word) is not None
