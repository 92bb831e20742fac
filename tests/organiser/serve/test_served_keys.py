"""The keys of a served phase in the challenge file."""

import pytest

import speechboard
from next_edition import edition_file
from speechboard.core.problems import SetupError
from speechboard.kinds.registry import open_challenge

AFTER = "2031-06-15, split: dev, sealed: false"
TEST = "max_submissions: 20"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (AFTER, f"{AFTER}, feedback: scores", "[needs-sealed-phase]"),
        (AFTER, f"{AFTER}, submission: system", "[needs-sealed-phase]"),
        (TEST, "system_image: ours/systems", "[needs-system-phase]"),
        (TEST, "system_limits: {seconds: 5}", "[needs-system-phase]"),
        (TEST, "submission: system", "[missing-key]"),
        (TEST, "feedback: all", "phases.test.feedback"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(tmp_path, old, new, code):
    with pytest.raises(SetupError) as error:
        open_challenge(edition_file(tmp_path, (old, new)))
    assert code in str(error.value)


def test_a_phase_is_served_if_it_gives_feedback_or_takes_systems(tmp_path):
    system = "submission: system, system_image: ours/systems, system_limits: {seconds: 5}"
    file = edition_file(tmp_path, (TEST, system), (AFTER, "2031-06-15, split: test, feedback: report"))
    phases = open_challenge(file).settings.phases
    assert [phase.is_served for phase in phases.values()] == [False, True, True]
    assert (phases["test"].system_limits.seconds, phases["test"].system_limits.size_mb) == (5, 4000)


def test_bundle_refuses_a_sealed_phase_that_could_never_get_a_score(tmp_path):
    file = edition_file(tmp_path, (AFTER, "2031-06-15, split: test"))
    file.write_text(file.read_text() + "deciding_phase: test\n")
    with pytest.raises(SetupError) as error:
        speechboard.bundle(file, output=tmp_path / "bundle.zip")
    assert "[never-scored]" in str(error.value)
