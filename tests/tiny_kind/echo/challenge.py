from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Counter, Counts, PartCounts
from speechboard.core.manifest import read_manifest
from speechboard.core.tasks import Metric, Part
from speechboard.core.texts import Reference, Submission


def read_answers(archive):
    (member,) = archive.named("answers.txt")
    return dict(line.split("=") for line in member.text().splitlines())


class EchoCounter(Counter):
    def count(self, subset, predictions, detailed):
        right = [predictions.get(name) == text for name, text in self.reference.subsets[subset].items()]
        return PartCounts({"accuracy": Counts.of(right)}, sum(map(bool, predictions.values())))


class EchoChallenge(Challenge):
    folder = Path(__file__).parent
    item_noun = "answer"
    metrics = (Metric("accuracy", "Accuracy", higher_is_better=True),)

    def __init__(self, settings):
        super().__init__(settings, [Part("answers")])

    def read_reference(self, archive, workers):
        return Reference(archive.name, {"answers": read_answers(archive)}, read_manifest(archive))

    def read_submission(self, archive, reference, admission, workers):
        answers = read_answers(archive)
        return Submission({"answers": answers}, sum(map(bool, answers.values())) / reference.size)

    def counter(self, reference, options):
        return EchoCounter(reference)

    def bundler(self):
        from .organiser.bundle import EchoBundler

        return EchoBundler(self)
