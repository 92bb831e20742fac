from speechboard.organiser.bundle.bundler import Bundler, Example


def answers_file(answers):
    return {"answers.txt": "".join(f"{name}={text}\n" for name, text in answers.items()).encode()}


class EchoBundler(Bundler):
    def example(self, phase):
        answers = {f"{phase.split}{number}": f"word{number}" for number in range(4)}
        return Example(answers_file(answers), answers_file(answers | {f"{phase.split}0": "wrong"}))

    def reference_files(self, reference, options):
        return answers_file(reference.subsets["answers"])

    def submission_files(self, reference, filled):
        return answers_file(dict.fromkeys(reference.subsets["answers"], "word" if filled else ""))
