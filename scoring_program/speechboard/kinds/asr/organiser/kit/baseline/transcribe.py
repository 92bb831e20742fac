"""Transcribe a phase's clips with a Hugging Face speech model. `--help` lists the options."""

from transcriber.command import main  # type: ignore[import-not-found]  # Python looks beside the script

if __name__ == "__main__":
    main()
