"""Names, titles, references and date spellings for the registers."""

from datetime import date
from random import Random

TITLES = tuple(
    f"{first} {second}"
    for first in ("The Tin", "A Borrowed", "The Ninth", "Her Winter", "The Unlit", "Our Paper", "The Drowsy", "No Such")
    for second in ("Orchard", "Ferryman", "Almanac", "Observatory", "Causeway", "Apiary", "Signal Box")
)
FORMS = ("novel", "memoir", "stage play", "short story", "podcast series", "magazine article", "graphic novel")
HOLDERS = ("Press Limited", "Publishing Inc", "Literary Estate", "Editions LLC", "House Publishers Ltd")
GRANTEES = ("Pictures LLC", "Films Limited", "Television Inc", "Studios Pty Ltd")
OTHERS = ("Partners LLP", "Associates", "Group Limited", "Services LLC")
TRIGGERS = (
    "delivery of the first-draft screenplay",
    "approval of the chain of title",
    "first publication of the work",
    "attachment of a director",
)
CAUSES = ("writers' strike", "actors' strike", "force majeure, studio flood", "force majeure, public health order")
CLERK_NOTES = (
    "All in order when I last opened the folder.",
    "Producer is sure that this one has another year to run.",
    "I think this expired ages ago, can someone confirm?",
    "Scans are poor; originals are in the basement archive.",
    "Business affairs want a call about this title.",
    "Took this over from a colleague, not yet checked.",
    "Urgent according to development, though they say that about everything.",
)
# Spelled out because strftime follows the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def spell(day: date, rng: Random) -> str:
    """The date in a spelling that cannot be read with day and month swapped."""
    month = _MONTHS[day.month - 1]
    suffix = "th" if 11 <= day.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    spellings = (
        day.isoformat(),
        f"{day:%Y/%m/%d}",
        f"{day.day} {month} {day.year}",
        f"{day.day} {month[:3]} {day.year}",
        f"{day.day}{suffix} {month} {day.year}",
        f"{day.day:02}-{month[:3]}-{day.year}",
        f"{month} {day.day}, {day.year}",
        f"{month[:3]} {day.day}, {day.year}",
    )
    return rng.choice(spellings)


def reference(rng: Random, *, regular: bool) -> str:
    number = rng.randint(1000, 9999)
    forms = (
        f"PAY-{number}",
        f"TRX{number}{rng.randint(10, 99)}",
        f"REM-{rng.randint(10, 99)}-{number}",
        f"AP/{number}/{rng.choice('CKR')}",
        f"FT{number}K{rng.randint(100, 999)}",
        f"#{number}{rng.randint(10, 99)}",
        f"00{number}",
    )
    return forms[0] if regular else rng.choice(forms)
