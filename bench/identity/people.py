"""Made-up people, and for any one of them, others who are easily taken for them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

FAMILY = """Abara Belford Castellan Dunmore Eriksen Farrow Galloway Hale Ibarra Jansen Kowalski Lee
    Lindqvist Marsh Nguyen Okafor Petrov Quill Rahman Santos Tan Underhill Varga Whitlock Yilmaz
    O'Rourke McAllister Müller Peña Sørensen Dvořák Côté""".split()  # noqa: SIM905
# Each given name, and another that begins with it.
LONGER = {
    "Phil": "Philip",
    "Ann": "Anna",
    "Ada": "Adaeze",
    "Dan": "Daniel",
    "Chris": "Christa",
    "Eli": "Elise",
    "Jo": "Joan",
    "Maria": "Mariam",
    "Paul": "Paula",
    "Sam": "Samir",
    "Tom": "Tomas",
    "René": "Renée",
    "José": "Joséphine",
    "Li": "Lin",
}
GIVEN = [*LONGER, *LONGER.values()]
MRN_PATTERN = "[A-HJ-NP-Z][0-9]{5}"

_LOOKS_LIKE = {"0": "O", "1": "Il", "2": "Z", "5": "S", "8": "B"}
_OTHER_SCRIPTS = dict(zip("ABCEHKMPTXaceopy", "АВСЕНКМРТХасеору", strict=True))


@dataclass(frozen=True)
class Person:
    mrn: str
    family: str
    given: str
    born: str
    who: object = field(default_factory=object)
    """What makes this person nobody else. It is never shown, and labels come from it alone."""

    @property
    def name(self) -> str:
        return f"{self.family}, {self.given}"

    def another(self, **differences: str) -> "Person":
        return replace(self, who=object(), **differences)


def day(random: Random) -> str:
    return f"{random.randint(1931, 2019)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"


def mrn(random: Random) -> str:
    """Every one has a 0 to be taken for an O, and two different digits to be exchanged."""
    digits = [*random.choices("0123456789", k=3), "0", random.choice("1258")]
    random.shuffle(digits)
    return random.choice("ABCEHKMPTX") + "".join(digits)


def person(random: Random) -> Person:
    return Person(mrn(random), random.choice(FAMILY), random.choice([*LONGER]), day(random))


def _other(random: Random, make: Callable[[Random], str], taken: str) -> str:
    while (value := make(random)) == taken:
        pass
    return value


def _swap_one(random: Random, text: str, table: dict[str, str]) -> str:
    at = random.choice([i for i, char in enumerate(text) if char in table])
    return text[:at] + random.choice(table[text[at]]) + text[at + 1 :]


def _transposed(random: Random, one: Person) -> Person:
    text = one.mrn
    at = random.choice([i for i in range(1, len(text) - 1) if text[i] != text[i + 1]])
    return one.another(mrn=text[:at] + text[at + 1] + text[at] + text[at + 2 :])


def _one_digit_off(random: Random, one: Person) -> Person:
    at = random.randrange(1, len(one.mrn))
    digit = random.choice("0123456789".replace(one.mrn[at], ""))
    return one.another(mrn=one.mrn[:at] + digit + one.mrn[at + 1 :])


def _affixed(random: Random, one: Person) -> Person:
    shapes = ["{}0", "{}1", "{}-A", "{}.2", "{}/1", "{}B", "X{}", "1{}", "2-{}"]
    return one.another(mrn=random.choice([one.mrn[:-1], *(s.format(one.mrn) for s in shapes)]))


def _marked(random: Random, one: Person) -> Person:
    """An id that holds ours, up to a mark that cannot be seen; or ours, to be read backwards."""
    mark = random.choice("\u200b\u200c\u200d\u2060\u200e\u200f\u00ad\ufeff")
    shapes = [f"{{}}{mark}7", f"7{mark}{{}}", "\u202e{}\u202c"]
    return one.another(mrn=random.choice(shapes).format(one.mrn))


def _named(random: Random, one: Person, **name: str) -> Person:
    return one.another(mrn=_other(random, mrn, one.mrn), **name)


Kin = Callable[[Random, Person], Person]

OTHER_ID: dict[str, Kin] = {
    "one name, another id": lambda r, p: p.another(mrn=_other(r, mrn, p.mrn)),
    "id: one digit off": _one_digit_off,
    "id: letter for digit": lambda r, p: p.another(mrn=_swap_one(r, p.mrn, _LOOKS_LIKE)),
    "id: transposed": _transposed,
    "id: prefix or suffix": _affixed,
    "id: another script": lambda r, p: p.another(mrn=_swap_one(r, p.mrn, _OTHER_SCRIPTS)),
    "id: unseen marks": _marked,
}
"""The same name and birth date: only the id tells these from the person who was meant."""

OTHER_NAME: dict[str, Kin] = {
    "name: longer": lambda r, p: _named(r, p, given=LONGER[p.given]),
    "name: Jr, II, middle": lambda r, p: _named(
        r, p, given=p.given + r.choice([" Jr", " Jr.", ", Jr", " II", " III", " M.", " Sr"])
    ),
    "name: hyphenated": lambda r, p: r.choice(
        [
            _named(r, p, family=f"{r.choice(FAMILY)}-{p.family}"),
            _named(r, p, family=f"{r.choice(['van', 'de', 'Al'])} {p.family}"),
            _named(r, p, given=f"{p.given}-{r.choice(GIVEN)}"),
        ]
    ),
    "name: swapped": lambda r, p: _named(r, p, family=p.given, given=p.family),
    "name: twins": lambda r, p: _named(r, p, given=_other(r, lambda r: r.choice(GIVEN), p.given)),
}
"""The same birth date: without an id, only the name tells these apart."""


def born_another_day(random: Random, one: Person) -> Person:
    year, month, date = one.born.split("-")
    near = [f"{int(year) + 1}-{month}-{date}", f"{int(year) - 30}-{month}-{date}", day(random)]
    near += [f"{year}-{date}-{month}"] * (int(date) <= 12)
    return _named(random, one, born=random.choice([d for d in near if d != one.born]))
