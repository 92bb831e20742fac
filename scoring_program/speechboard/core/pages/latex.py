"""Any text as LaTeX that compiles with pdfLaTeX, XeLaTeX and LuaLaTeX."""

import re
import unicodedata

from speechboard.core.problems import printable

# pdfLaTeX stops at a letter that it doesn't know, and the other two drop one that the font lacks.
_LETTER_DEFINITION = (
    r"\DeclareRobustCommand{\UnicodeLetter}[2]{\ifdefined\Umathchar"
    r'\iffontchar\font"#2 #1\else\CodePoint{#2}\fi\else\CodePoint{#2}\fi}'
    "\n"
    r"\DeclareRobustCommand{\CodePoint}[1]{{\scriptsize[U+#1]}\allowbreak}"
)
_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "ʼ": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "†": r"\dag{}",
    "\xa0": "~",
    "\ufffd": "?",
}
_PLAIN_LETTERS = "ßæÆœŒøØłŁı"  # in LaTeX's default fonts
_T1_LETTERS = {"ð": "dh", "Ð": "DH", "þ": "th", "Þ": "TH", "đ": "dj", "Đ": "DJ", "ŋ": "ng", "Ŋ": "NG"}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0304": "=",
    "\u0306": "u",
    "\u0307": ".",
    "\u0308": '"',
    "\u030a": "r",
    "\u030b": "H",
    "\u030c": "v",
    "\u0323": "d",
    "\u0327": "c",
}
_OGONEK = "\u0328"
_LETTERS_BETWEEN_BREAKS = 4
_LIGATURE = re.compile(r"--|''|,,")


def _in_t1(command: str) -> str:
    return rf"{{\fontencoding{{T1}}\selectfont\{command}}}"


def _letter(letter: str) -> str:
    if letter in _SIGNS:
        return _SIGNS[letter]
    if letter.isascii() or letter in _PLAIN_LETTERS:
        return letter
    if letter in _T1_LETTERS:
        return _in_t1(_T1_LETTERS[letter])
    decomposed = unicodedata.normalize("NFD", letter)
    base, accent = decomposed[0], decomposed[1:]
    if base.isascii() and base.isalpha():
        if accent in _ACCENTS:
            return rf"\{_ACCENTS[accent]}{{{base}}}"
        if accent == _OGONEK:
            return _in_t1(f"k{{{base}}}")
    return rf"\UnicodeLetter{{{letter}}}{{{ord(letter):04X}}}"


def _word(word: str, longest: int) -> str:
    pieces = []
    for index, letter in enumerate(word):
        if len(word) > longest and index and index % _LETTERS_BETWEEN_BREAKS == 0:
            pieces.append(r"\allowbreak{}")
        pieces.append(_letter(letter))
        if _LIGATURE.match(word, index):
            pieces.append(r"\kern0pt{}")
    return "".join(pieces)


def latex_text(text: str, longest_word: int = 40) -> str:
    """Escape text for LaTeX. A line may break inside a word of more than `longest_word` letters."""
    words = unicodedata.normalize("NFC", printable(text)).split(" ")
    return " ".join(_word(word, longest_word) for word in words)


def latex_float(body: list[str], caption: str) -> str:
    """Wrap lines of LaTeX in a table as wide as the page, with the commands that `latex_text` has used."""
    lines = [r"\centering", *body, rf"\caption[]{{{latex_text(caption)}}}"]
    if any(r"\UnicodeLetter" in line for line in lines):
        lines.insert(0, _LETTER_DEFINITION)
    return "\n".join([r"\begin{table*}", *lines, r"\end{table*}"])
