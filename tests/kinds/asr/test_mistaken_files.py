"""Files that could be taken for something else, and so be scored, dropped or overwritten."""

import pytest

from support import GENERAL, cli, table


@pytest.mark.parametrize(
    "text",
    [
        "Hypothesis(score=0.0, y_sequence=tensor([1, 2]), text='ba ko', dec_out=None)",
        "[Segment(id=1, text=' ba ko')]",
        "np.str_('ba ko')",
        "tensor([50258, 50259])",
        "<generator object WhisperModel.generate_segments at 0x7f3a2c1b>",
    ],
)
def test_printed_objects_are_refused(score_asr, text):
    score_asr({f"{GENERAL}/aln.tsv": table("aln", [text] * 3)}).refused("Python objects")
    score_asr({f"{GENERAL}/aln.tsv": table("aln", [text, "ba(ko) ti", "<unk> (sa la)"])}).ok()


def test_the_demos_test_split_is_not_bundled_live(examples, tmp_path):
    reference = f"dev={examples['asr'] / 'test/reference'}"
    cli("bundle", "asr", "--reference", reference, "--output", tmp_path / "b.zip").fails(2, "test split", "publish")
