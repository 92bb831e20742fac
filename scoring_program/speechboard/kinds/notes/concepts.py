"""Open Medical Concept F1, with BeTraC's keywords. Keywords and entities never merge, so one word can count twice."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from speechboard.kinds.notes.rouge import Overlap

KEYWORDS: dict[str, tuple[str, ...]] = {
    "D000758": ("anesthesia",),
    "D000787": ("angina",),
    "D000900": ("antibiotic",),
    "D001007": ("anxiety",),
    "D001168": ("arthritis",),
    "D001249": ("asthma",),
    "D001281": ("atrial fibrillation",),
    "D001416": ("back pain",),
    "D001706": ("biopsy",),
    "D001743": ("bladder",),
    "D001794": ("blood pressure",),
    "D001831": ("temperature",),
    "D001919": ("bradycardia",),
    "D001991": ("bronchitis",),
    "D002637": ("chest pain",),
    "D003248": ("constipation",),
    "D003371": ("cough",),
    "D003863": ("depression",),
    "D003920": ("diabetes", "diabetes mellitus"),
    "D003924": ("type 2 diabetes",),
    "D003933": ("diagnosis",),
    "D003967": ("diarrhea",),
    "D004244": ("dizziness",),
    "D004364": ("medication",),
    "D004417": ("dyspnea", "shortness of breath"),
    "D004487": ("swelling",),
    "D004562": ("ecg", "electrocardiogram"),
    "D005076": ("rash",),
    "D005221": ("fatigue",),
    "D005334": ("fever",),
    "D005500": ("follow-up",),
    "D005947": ("glucose", "blood sugar"),
    "D006261": ("headache",),
    "D006323": ("palpitations",),
    "D006333": ("heart failure",),
    "D006339": ("heart rate",),
    "D006417": ("hematuria",),
    "D006967": ("allergy",),
    "D006973": ("hypertension", "high blood pressure"),
    "D006980": ("hyperthyroidism",),
    "D006987": ("numbness",),
    "D007037": ("hypothyroidism",),
    "D007239": ("infection",),
    "D007319": ("insomnia",),
    "D007328": ("insulin",),
    "D007668": ("kidney",),
    "D008279": ("mri",),
    "D008687": ("metformin",),
    "D009203": ("heart attack", "myocardial infarction"),
    "D009325": ("nausea",),
    "D010100": ("oxygen saturation",),
    "D010146": ("pain",),
    "D010361": ("patient",),
    "D011014": ("pneumonia",),
    "D011467": ("prostate",),
    "D011470": ("bph",),
    "D011537": ("itching",),
    "D012017": ("referral",),
    "D012135": ("wheezing",),
    "D012640": ("seizure",),
    "D013183": ("sputum",),
    "D013514": ("surgery",),
    "D013568": ("symptoms",),
    "D013610": ("tachycardia",),
    "D013812": ("treatment",),
    "D013961": ("thyroid",),
    "D014057": ("x-ray", "ct scan"),
    "D014463": ("ultrasound",),
    "D014552": ("urinary tract infection",),
    "D014554": ("urination",),
    "D014611": ("vaccination", "immunization"),
    "D014839": ("vomiting",),
    "D015431": ("weight loss",),
    "D015746": ("abdominal pain",),
    "D017292": ("doxazosin",),
    "D018771": ("joint pain",),
    "D020107": ("troponin",),
    "D020521": ("stroke",),
    "D029424": ("copd",),
    "D050723": ("fracture",),
}

_EPSILON = 1e-6


def _keyword_patterns() -> list[tuple[str, str, re.Pattern[str]]]:
    """List each keyword with its MeSH identifier, and a pattern that finds it as a whole word."""
    patterns = []
    for identifier, keywords in KEYWORDS.items():
        for keyword in keywords:
            whole_word = re.compile(rf"{re.escape(keyword)}\b(?<!\w.{{{len(keyword)}}})")
            patterns.append((identifier, keyword, whole_word))
    return patterns


_PATTERNS = _keyword_patterns()


class Concept(NamedTuple):
    """A MeSH identifier, or the text of an entity."""

    source: str  # "mesh" or "entity"
    name: str

    @property
    def label(self) -> str:
        """The concept as a report shows it."""
        return f"{KEYWORDS[self.name][0]} (MeSH)" if self.source == "mesh" else self.name


def prepared(note: str) -> str:
    """Return the text that both the keyword search and the entity model see."""
    return note.lower().strip()


def concepts(note: str, entities: Iterable[str] = ()) -> frozenset[Concept]:
    """Return a note's concepts: its keywords, and the entities that were found in it.

    >>> sorted(concept.label for concept in concepts("Chest pain, no coughs.", ["chest pain"]))
    ['chest pain', 'chest pain (MeSH)', 'pain (MeSH)']
    """
    # The harness searches with re.IGNORECASE, under which these two letters match s and i.
    text = prepared(note).replace("ſ", "s").replace("ı", "i")
    found = {
        Concept("mesh", identifier)
        for identifier, keyword, pattern in _PATTERNS
        if keyword in text and pattern.search(text)
    }
    return frozenset(found.union(Concept("entity", entity) for entity in entities))


def concept_overlap(reference: frozenset[Concept], prediction: frozenset[Concept]) -> Overlap:
    """Return F1, precision and recall as the harness computes them."""
    shared = len(reference & prediction)
    precision = shared / (len(prediction) + _EPSILON)
    recall = shared / (len(reference) + _EPSILON)
    return Overlap(2 * precision * recall / (precision + recall + _EPSILON), precision, recall)
