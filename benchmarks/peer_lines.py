"""jiwer on two files of one text a line. It prints their WER and CER, as `score wer` does."""

import sys
from pathlib import Path

import jiwer

if __name__ == "__main__":
    heard, said = (Path(name).read_text(encoding="utf-8").splitlines() for name in sys.argv[1:])
    print(jiwer.wer(said, heard), jiwer.cer(said, heard))
