// Choosing, ordering and exporting items. The three scripts are joined into one, in the order items, drawing, controls.
//
// explore_page.py writes the data. Every figure and alignment in it comes from scoring, and nothing is scored here.
//   item:        part (an index), name, reference, direction, predictions (one for each system), and perhaps audio
//   prediction:  text, figures (one for each measure), faults and causes (keys)
//   With an alignment, the item adds cleaned and separator, and the prediction adds cleaned and steps.
//   With concepts, the prediction adds lists, and marked and markedReference as [text, mark] pieces.

const data = JSON.parse(document.getElementById("data").textContent);

// Keyboards differ in which of these they type, so a search takes any for the others in its group.
const ALIKE_SIGNS = ["'’‘ʼʻ´`′ʹꞌꞋ", '"“”„', "يیى", "كک"];

/** Return the pattern for one typed character. */
function characterPattern(character) {
  const alike = ALIKE_SIGNS.find((signs) => signs.includes(character));
  return alike ? `[${alike}]` : character.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
}

/** Return a pattern that finds the typed phrase in any letter case, with any white space between its words. */
function searchPattern(query) {
  const words = query.trim().split(/\s+/);
  const phrase = (form) => words.map((word) => [...word.normalize(form)].map(characterPattern).join("")).join("\\s+");
  return new RegExp(`${phrase("NFC")}|${phrase("NFD")}`, "iu");
}

/** Tell whether an item's name, or any of its texts as written or as cleaned, has the pattern. */
function mentions(item, pattern) {
  const has = (text) => text !== undefined && pattern.test(text);
  if (has(item.name) || has(item.reference) || has(item.cleaned)) return true;
  return item.predictions.some((prediction) => has(prediction.text) || has(prediction.cleaned));
}

/** Return the items that pass every filter. Errors and causes are those of the chosen system. */
function filterItems({ system, part, members, fault, cause, confusion, query }) {
  let items = confusion ? confusion.items.map((index) => data.items[index]) : [...data.items];
  if (part !== null) items = items.filter((item) => item.part === part);
  if (members) {
    const inGroup = new Set(members.map((index) => data.items[index]));
    items = items.filter((item) => inGroup.has(item));
  }
  if (fault) items = items.filter((item) => item.predictions[system].faults.includes(fault));
  if (cause) items = items.filter((item) => item.predictions[system].causes.includes(cause));
  if (query.trim()) {
    const pattern = searchPattern(query);
    items = items.filter((item) => mentions(item, pattern));
  }
  return items;
}

/** Return the number by which an item is ordered, smallest first. An item without the figure comes last. */
function rankOf(item, system, order, measure) {
  const figures = item.predictions.map((prediction) => prediction.figures[measure]);
  if (figures[system] === null) return Number.MAX_VALUE;
  if (order === "spread") return Math.min(...figures) - Math.max(...figures);
  return order === "highest" ? -figures[system] : figures[system];
}

/** Order items in place: by "name", by the "highest" or "lowest" of a measure, or by its "spread" over the systems. */
function sortItems(items, { system, order, measure }) {
  if (order === "name") {
    const collator = new Intl.Collator("en", { numeric: true });
    return items.sort((first, second) => collator.compare(first.name, second.name));
  }
  const ranks = new Map(items.map((item) => [item, rankOf(item, system, order, measure)]));
  return items.sort((first, second) => ranks.get(first) - ranks.get(second));
}

/** Write a cell as items.csv does: on one line, and with an apostrophe before what a spreadsheet would run. */
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const line = (value ?? "").replaceAll("\n", " ");
  const safe = /^\s*[-=+@＝＋－＠]/.test(line) ? `'${line}` : line;
  return `"${safe.replaceAll('"', '""')}"`;
}

/** Return the lines of items.csv for these items. */
function csvText(items) {
  const lines = [data.header.join(",")];
  for (const item of items) {
    const part = data.parts[item.part];
    item.predictions.forEach((prediction, system) => {
      const lists = Object.keys(data.lists).map((key) => prediction.lists[key]);
      const findings = [...lists, prediction.faults, prediction.causes].map((list) => list.join("; "));
      const place = [data.systems[system], part.folder, part.language, item.name];
      const cells = [...place, ...prediction.figures, ...findings, item.reference, prediction.text];
      if (data.notice) cells.push(data.notice);
      lines.push(cells.map(csvCell).join(","));
    });
  }
  return `${lines.join("\n")}\n`;
}
