"""Everyday English words that tell nothing of the person who uses them, however few others did."""

from wellworn.language import english
from wellworn.language.words import stems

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
