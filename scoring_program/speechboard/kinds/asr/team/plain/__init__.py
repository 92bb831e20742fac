"""The built-in challenge `wer`: the files of any toolkit, scored without a competition."""
