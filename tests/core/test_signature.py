from speechboard.core.report import Signature


def test_a_stored_line_is_read_back_whole():
    line = "speechboard:0.1.0|judge:llama3:8b|reference:0123"
    signature = Signature.from_stored(line)
    assert signature == Signature({"judge": "llama3:8b", "reference": "0123"}, version="0.1.0")
    assert str(signature) == line
