// Choosing, ordering and exporting items. The scripts are joined into one: items, search, drawing, controls.
//
// rows.py writes the items, and says what each value is. Every figure comes from scoring, and nothing is scored here.

const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["worse", "better", "same"];

function unpackPrediction([text, direction, figures, faults, causes, cleaned, steps, lists, markedReference, marked]) {
  cleaned ??= text;
  steps ??= undefined;
  return { text, direction, figures, faults: data.faultSets[faults], causes, cleaned, steps, lists, markedReference, marked };
}

data.faultSets = Array.from({ length: 2 ** Object.keys(data.faults).length }, (_, bits) =>
  Object.keys(data.faults).filter((_, place) => bits & (1 << place)),
);
data.items = [];
data.confusions = [];
data.parts.forEach((part, index) => {
  const { rows, confusions } = data.contents[index];
  part.items = rows.map(([name, reference, cleaned, audio, predictions]) => {
    return { part, name, reference, cleaned: cleaned ?? reference, audio, predictions: predictions.map(unpackPrediction) };
  });
  for (const item of part.items) data.items.push(item);
  for (const confusion of confusions) {
    const key = `${confusion.fault} ${confusion.reference}→${confusion.prediction}`;
    data.confusions.push({ ...confusion, part, key });
  }
});
delete data.contents;

/** Return one system's first figure minus another's, or null unless both sent the item's table and have the figure. */
function difference(item, system, other) {
  if (!item.part.sent[system] || !item.part.sent[other]) return null;
  const own = item.predictions[system].figures[0];
  const theirs = item.predictions[other].figures[0];
  return own === null || theirs === null ? null : own - theirs;
}

/** Tell whether a system is "worse" than another on an item, "better" or the "same". */
function verdictOf(item, system, other) {
  const gap = difference(item, system, other);
  if (gap === null) return null;
  if (gap === 0) return "same";
  return gap > 0 === data.measures[0].higherIsBetter ? "better" : "worse";
}

function countVerdicts(items, system, other) {
  const counts = { worse: 0, better: 0, same: 0 };
  for (const item of items) {
    const verdict = verdictOf(item, system, other);
    if (verdict) counts[verdict] += 1;
  }
  return counts;
}

/** Return the items that pass every filter but the comparison. Errors and causes are those of the chosen system. */
function filterItems({ system, part, members, fault, cause, confusion, search }) {
  let items = confusion ? confusion.items.map((index) => part.items[index]) : [...(part ?? data).items];
  if (members) {
    const inGroup = new Set(members.map((index) => data.items[index]));
    items = items.filter((item) => inGroup.has(item));
  }
  if (fault) items = items.filter((item) => item.predictions[system].faults.includes(fault));
  if (cause) items = items.filter((item) => cause in item.predictions[system].causes);
  if (search) items = items.filter((item) => mentions(item, search));
  return items;
}

/** Return the number by which an item is ordered, smallest first. An item without the figure comes last. */
function rankOf(item, { system, order, measure, cause, versus }) {
  const prediction = item.predictions[system];
  const figure = prediction.figures[measure];
  if (order === "cost" && cause) return -prediction.causes[cause][0];
  if (figure === null || !item.part.sent[system]) return Number.MAX_VALUE;
  if (order === "cost" && versus) return -Math.abs(difference(item, system, versus.other));
  if (order === "cost") return data.measures[measure].higherIsBetter ? figure : -figure;
  if (order === "spread") {
    const figures = item.predictions.filter((_, index) => item.part.sent[index]).map((each) => each.figures[measure]);
    return Math.min(...figures) - Math.max(...figures);
  }
  return order === "highest" ? -figure : figure;
}

/** Order items in place: by "cost", by "name", by the "highest" or "lowest" of a measure, or by its "spread". */
function sortItems(items, choice) {
  if (choice.order === "name") {
    const collator = new Intl.Collator("en", { numeric: true });
    return items.sort((first, second) => collator.compare(first.name, second.name));
  }
  if (choice.order === "cost" && choice.confusion && !choice.cause) return items; // they come costliest first
  for (const item of items) item.rank = rankOf(item, choice);
  return items.sort((first, second) => first.rank - second.rank);
}

/** Write a cell as items.csv does: on one line, and with an apostrophe before what a spreadsheet would run. */
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const line = (value ?? "").replaceAll("\n", " ");
  const safe = /^\s*[-=+@＝＋－＠]/.test(line) ? `'${line}` : line;
  return `"${safe.replaceAll('"', '""')}"`;
}

/** Return the lines of items.csv for these items. Excel reads them as UTF-8 only after a byte order mark. */
function csvText(items) {
  const lines = [data.header.join(",")];
  for (const item of items) {
    const part = item.part;
    item.predictions.forEach((prediction, system) => {
      const lists = Object.keys(data.lists).map((key) => prediction.lists[key]);
      const findings = [...lists, prediction.faults, Object.keys(prediction.causes)].map((list) => list.join("; "));
      const place = [data.systems[system], part.folder, part.language, item.name];
      const cells = [...place, ...prediction.figures, ...findings, item.reference, prediction.text];
      if (data.notice) cells.push(data.notice);
      lines.push(cells.map(csvCell).join(","));
    });
  }
  return `\ufeff${lines.join("\n")}\n`;
}
