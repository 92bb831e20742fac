"""A Hugging Face speech model, with a language's adapter if it is one of Meta's MMS models."""

from collections.abc import Collection, Iterable
from pathlib import Path

from .audio import pieces, read_audio

# MMS names its adapters by ISO 639-3, and has none for a region.
_MMS_CODES = {"el": "ell", "en": "eng"}


def find_adapter(code: str, adapters: Collection[str]) -> str | None:
    """Return the adapter for a language's code, such as `ell` for `el-CY`, but never a related language's."""
    language = code.partition("-")[0]
    for name in (code, language, _MMS_CODES.get(language)):
        if name in adapters:
            return name
    return None


class Recogniser:
    """Transcribes one clip at a time, so that no text depends on the other clips or their order."""

    def __init__(self, model: str, forced_language: str | None) -> None:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        device = 0 if torch.cuda.is_available() else -1
        self.model = model
        self.forced_language = forced_language
        self._pipeline = transformers.pipeline("automatic-speech-recognition", model=model, device=device)
        self.adapters: tuple[str, ...] = ()
        has_adapter_layers = getattr(self._pipeline.model.config, "adapter_attn_dim", None)
        if has_adapter_layers and getattr(self._pipeline.tokenizer, "target_lang", None):
            self.adapters = tuple(self._pipeline.tokenizer.vocab)

    def adapter_for(self, code: str) -> str | None:
        """Return the adapter that a language's clips need, if the model has it."""
        return find_adapter(self.forced_language or code, self.adapters)

    def knows(self, code: str) -> bool:
        """Tell whether the model can be set to a language. One without adapters tries any."""
        return not self.adapters or self.adapter_for(code) is not None

    def set_language(self, code: str) -> None:
        """Load a language's adapter and its alphabet, if the model has adapters."""
        import transformers

        if not self.adapters:
            return
        adapter = self.adapter_for(code)
        if adapter is None:
            raise OSError(f"{self.model} has no adapter for {code}.")
        try:
            self._pipeline.model.load_adapter(adapter)
        except OSError as error:
            # A model that was fine-tuned on one language has that adapter among its own weights.
            if len(self.adapters) > 1:
                raise OSError(f"The adapter `{adapter}` of {self.model} can't be loaded: {error}") from None
        # A new tokenizer, because a used one keeps tokens of its earlier languages.
        self._pipeline.tokenizer = transformers.AutoTokenizer.from_pretrained(self.model)
        self._pipeline.tokenizer.set_target_lang(adapter)

    def transcribe(self, clip: Path) -> str:
        """Return a clip's text on one line."""
        rate = self._pipeline.feature_extractor.sampling_rate
        generation = getattr(self._pipeline.model, "generation_config", None)
        options = {}
        if getattr(generation, "is_multilingual", False):
            options["generate_kwargs"] = {"task": "transcribe", "language": self.forced_language, "num_beams": 1}
        words = []
        for piece in pieces(read_audio(clip, rate), rate):
            words += self._pipeline(piece, **options)["text"].split()
        return " ".join(words)

    def save(self, folder: Path, codes: Iterable[str]) -> None:
        """Write the model into a folder, with the adapters of these languages only."""
        import transformers
        from safetensors.torch import save_file

        self._pipeline.model.save_pretrained(folder)
        transformers.AutoProcessor.from_pretrained(self.model).save_pretrained(folder)
        for code in codes:
            if adapter := self.adapter_for(code):
                self.set_language(code)
                weights = self._pipeline.model._get_adapters()  # transformers has no public way to save one
                save_file(weights, folder / f"adapter.{adapter}.safetensors", metadata={"format": "pt"})
