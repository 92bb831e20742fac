"""The judge's defaults. They suit a large model on Ollama, where a request waits its turn on the clock.

They stand apart so that the command line can show them without loading the judge.
"""

API_KEY_ENV = "OPENAI_API_KEY"
CONCURRENCY = 1
TIMEOUT = 1800.0  # seconds
RETRIES = 3
MAX_TOKENS = 16_384
MAX_CHARACTERS = 100_000
