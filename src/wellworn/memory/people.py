"""The words for those whom a person speaks of."""

from wellworn.language.english import word_set

WOMEN = word_set(
    "aunt daughter fiancee fiancée girlfriend granddaughter grandma grandmother gran mom mother mum niece sister "
    "stepdaughter wife"
)
MEN = word_set(
    "boyfriend brother dad father fiance fiancé grandad grandfather grandpa grandson husband nephew son stepson uncle"
)
PETS = word_set("bird cat dog hamster horse kitten parrot pet puppy rabbit")
OTHERS = word_set(
    "baby boss child client colleague cousin coworker eldest flatmate friend kid manager neighbor neighbour oldest "
    "partner roommate sibling spouse student toddler twin youngest"
)
ANYONE = WOMEN | MEN | PETS | OTHERS
ONE_AT_A_TIME = word_set(
    "boss boyfriend dad eldest father fiance fiancé fiancee fiancée girlfriend husband manager mom mother mum oldest "
    "partner spouse wife youngest"
)
SEVERAL = ANYONE - ONE_AT_A_TIME
"""Of these, "my sister" may be another each time."""
