// Finding whole words in texts.

// Keyboards differ in which of these they type, so a search takes any for the others in its group.
const ALIKE_SIGNS = ["'’‘ʼʻ´`′ʹꞌꞋ", '"“”„', "يیى", "كک"];

// A character that goes on with a word. Scripts that are written without spaces have none, so a word may end anywhere.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"].map((name) => `\\p{scx=${name}}`);
const IN_WORD = `(?:(?![${UNSPACED.join("")}])[\\p{L}\\p{M}\\p{N}])`;
const WORD_EDGE = `(?:(?<!${IN_WORD})|(?!${IN_WORD}))`;

/** Return the pattern for one typed character. */
function characterPattern(character) {
  if (character === "*") return `${IN_WORD}*`;
  const alike = ALIKE_SIGNS.find((signs) => signs.includes(character));
  return alike ? `[${alike}]` : character.replace(/[\\^$.+?()[\]{}|]/, "\\$&");
}

/** Return the pattern for a phrase in either Unicode form, with any white space between its words. */
function phrasePattern(phrase) {
  const words = phrase.trim().replace(/\*+/g, "*").split(/\s+/);
  const written = (form) => words.map((word) => [...word.normalize(form)].map(characterPattern).join("")).join("\\s+");
  return [...new Set([written("NFC"), written("NFD")])].join("|");
}

/** Return the patterns that find any of some phrases, in any letter case: as whole words, anywhere, and as a name. */
function searchFor(phrases) {
  const source = `(?:${phrases.map(phrasePattern).join("|")})`;
  return {
    words: new RegExp(`${WORD_EDGE}${source}${WORD_EDGE}`, "giu"),
    anywhere: new RegExp(source, "giu"),
    // All names of a language share their beginning and their suffix, so only the end of the rest tells them apart.
    name: new RegExp(`(?<![\\p{L}\\p{N}.])${source}(?=\\.[a-z]\\w*$|$)`, "giu"),
  };
}

/** Return the pattern for an item's texts, if anything is sought. A language without spaces has no edges of words. */
function textPattern(item, search) {
  return item.part.separator ? search?.words : search?.anywhere;
}

/** Tell whether an item's name, or any of its texts as written or as cleaned, has what is sought. */
function mentions(item, search) {
  const pattern = textPattern(item, search);
  // The plain pattern is much quicker, and rules out most texts.
  const has = (text) => text.search(search.anywhere) >= 0 && text.search(pattern) >= 0;
  if (item.name.search(search.name) >= 0 || has(item.reference) || has(item.cleaned)) return true;
  return item.predictions.some((prediction) => has(prediction.text) || has(prediction.cleaned));
}

/** Return the start and end of each match. */
function matchesIn(text, pattern) {
  if (!pattern) return [];
  const ranges = [...text.matchAll(pattern)].map((found) => [found.index, found.index + found[0].length]);
  return ranges.filter(([start, end]) => start < end);
}
