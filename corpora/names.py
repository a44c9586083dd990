"""Invented people and firms. Addresses use example.com and the 555-01xx numbers that are kept for fiction."""

from random import Random

_STEMS = (
    *("Alderwisp", "Brackenfold", "Cindermoor", "Dapplewick", "Elderquill", "Fallowmere", "Gorsehollow"),
    *("Hazelspindle", "Inkwater", "Junipergate", "Kettlebrook", "Larkspindle", "Mossgarth", "Nettlecombe"),
    *("Otterwhistle", "Pebblethorn", "Quillmarsh", "Rushlantern", "Sedgewhistle", "Thistlewharf"),
)
_GIVEN = ("Avery", "Bao", "Carys", "Dmitri", "Esi", "Farid", "Greta", "Hemi", "Ines", "Jun", "Kofi", "Leila")
_FAMILY = ("Testwell", "Sampleton", "Mockridge", "Fakenby", "Dummett-Null", "Placeholder", "Exampleby", "Stubbington")


def stems(rng: Random, count: int = 1) -> list[str]:
    """Distinct first words for firms' names."""
    return rng.sample(_STEMS, count)


def person(rng: Random) -> str:
    return f"{rng.choice(_GIVEN)} {rng.choice(_FAMILY)}"


def contact(rng: Random) -> dict[str, str]:
    """The fields of a contact section, by label."""
    name = person(rng)
    return {
        "Name": name,
        "E-mail": f"{name.lower().replace(' ', '.')}@example.com",
        "Phone": f"+1 {rng.choice((202, 312, 415, 617))} 555 01{rng.randrange(100):02}",
        "Address": f"{rng.randint(2, 480)} {rng.choice(('Specimen', 'Fixture', 'Mockup'))} Street, Exampletown",
        "Account number": f"00{rng.randint(10, 99)}-{rng.randint(100000, 999999)}",
    }
