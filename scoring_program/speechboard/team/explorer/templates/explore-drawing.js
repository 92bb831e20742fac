// Turning items into elements. Texts enter the page only through element(), and so always as text.

const STEP_NAMES = { s: "substitute", d: "delete", i: "insert" };
const CONFUSIONS_SHOWN = 12;
const SHORTEST_EXCERPT = 240; // characters of an alignment; a wider window shows one for each pixel
const COLUMNS_BEFORE_MARK = 6;
const LONGEST_WORD = 40; // in an excerpt, since a loop may be one endless word
const UNSENT = "This system didn't send this table, so it is scored as blank.";

/** Make an element with these properties. A child is an element or a text. */
function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

/** Set a text apart, so that its direction can't reorder what stands around it. */
function isolated(text) {
  return element("bdi", {}, [text]);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function sideBySide(children) {
  return element("div", { className: "side-by-side" }, children);
}

function drawLink(children, onclick) {
  return element("button", { type: "button", className: "link", onclick }, children);
}

/** Draw a text that starts at `offset` of a longer one, and highlight what lies in some ranges of that. */
function highlighted(text, ranges, offset = 0) {
  const children = [];
  let done = 0;
  for (const range of ranges) {
    const start = Math.max(range[0] - offset, done);
    const end = Math.min(range[1] - offset, text.length);
    if (start >= end) continue;
    children.push(text.slice(done, start), element("mark", { className: "found" }, [text.slice(start, end)]));
    done = end;
  }
  return [...children, text.slice(done)];
}

/** Draw one error: the reference's word above, and the system's below. */
function drawColumn(fault, said, heard) {
  const above = said ? element("del", {}, [said]) : element("span");
  const below = heard ? element("ins", {}, [heard]) : element("span");
  return element("span", { className: `column ${fault}`, title: data.faults[fault] }, [above, below]);
}

/** Return the stretches of an output's words that a cause changes, each as its start and end. */
function causeSpans(prediction, cause) {
  const bounds = prediction.causes[cause]?.slice(1) ?? [];
  const spans = [];
  for (let index = 0; index < bounds.length; index += 2) spans.push([bounds[index], bounds[index + 1]]);
  return spans;
}

/** Return the words of a cleaned text, each with whether the search found it. */
function wordsOf(text, separator, pattern) {
  const ranges = matchesIn(text, pattern);
  let next = 0;
  return (separator ? text.split(separator) : [...text]).map((word) => {
    const start = next;
    next += word.length + separator.length;
    return { word, isFound: ranges.some((range) => range[0] < start + word.length && start < range[1]) };
  });
}

/** Return an alignment's columns, by walking through both cleaned texts as the steps say. */
function columnsOf(item, prediction, { search, cause, confusion }) {
  const pattern = textPattern(item, search);
  const said = wordsOf(item.cleaned, item.part.separator, pattern).values();
  const heard = wordsOf(prediction.cleaned, item.part.separator, pattern);
  const spans = causeSpans(prediction, cause);
  const nothing = { word: "", isFound: false };
  let position = 0;
  return [...prediction.steps].map((step) => {
    // A deleted word stands between two of the output's, so it belongs to a span that it touches.
    const isCaused = spans.some(([start, end]) => start <= position && position < (step === "d" ? end + 1 : end));
    const above = step === "i" ? nothing : said.next().value;
    const below = step === "d" ? nothing : heard[position++];
    const isConfused = confusion?.reference === above.word && confusion.prediction === below.word;
    return { step, above, below, isFollowed: step !== "e" && (isCaused || isConfused) };
  });
}

function drawColumns(columns, separator, longest) {
  const drawWord = ({ word, isFound }) => {
    const letters = [...word];
    const shown = letters.length > longest ? `${letters.slice(0, longest).join("")}…` : word;
    return isFound ? element("mark", { className: "found" }, [shown]) : shown;
  };
  const drawn = document.createDocumentFragment();
  for (const { step, above, below, isFollowed } of columns) {
    const column = step === "e" ? drawWord(above) : drawColumn(STEP_NAMES[step], drawWord(above), drawWord(below));
    if (isFollowed) column.classList.add("followed");
    drawn.append(column, separator);
  }
  return drawn;
}

/** Return the start and end of as many columns as fit a few lines, from just before the first that is marked. */
function excerptOf(columns) {
  const room = Math.max(SHORTEST_EXCERPT, innerWidth / data.systems.length);
  const endFrom = (start) => {
    let end = start;
    for (let used = 0; end < columns.length && used < room; end += 1) {
      const { above, below } = columns[end];
      used += Math.min(Math.max(above.word.length, below.word.length), LONGEST_WORD) + 1;
    }
    return end;
  };
  const marked = columns.findIndex((each) => each.isFollowed || each.above.isFound || each.below.isFound);
  const start = endFrom(0) === columns.length ? 0 : Math.max(0, marked - COLUMNS_BEFORE_MARK);
  return [start, endFrom(start)];
}

/** Draw an alignment. Of a long one, an excerpt stands there until the reader asks for all. */
function drawAlignment(item, prediction, sought) {
  const columns = columnsOf(item, prediction, sought);
  const [start, end] = excerptOf(columns);
  const excerpt = drawColumns(columns.slice(start, end), item.part.separator, LONGEST_WORD);
  const children = [start > 0 ? "… " : "", excerpt, end < columns.length ? "…" : ""];
  const line = element("p", { className: "alignment", dir: prediction.direction }, children);
  const isLong = ({ word }) => [...word].length > LONGEST_WORD;
  if (end - start === columns.length && !columns.some(({ above, below }) => isLong(above) || isLong(below))) return [line];
  const more = drawLink(["Show the whole alignment"], () => {
    line.replaceChildren(drawColumns(columns, item.part.separator, Infinity));
    line.tabIndex = -1;
    line.focus({ preventScroll: true });
    more.remove();
  });
  return [line, more];
}

function drawMark(text, mark) {
  return element("mark", { className: mark, title: data.lists[mark] }, [text].flat());
}

/** Draw a titled text from its [text, mark] pieces, and highlight some ranges of it. */
function drawText({ title, pieces, direction, ranges, isSent = true }) {
  const body = element("p", { className: "text", dir: direction });
  let offset = 0;
  for (const [text, mark] of pieces) {
    const children = highlighted(text, ranges, offset);
    body.append(...(mark ? [drawMark(children, mark)] : children));
    offset += text.length;
  }
  const blank = element("p", { className: "soft" }, [isSent ? "No text" : "Not sent"]);
  return element("div", {}, [element("h4", {}, [isolated(title)]), body.textContent.trim() ? body : blank]);
}

function drawConcepts(prediction, confusion) {
  const paragraphs = [];
  for (const [mark, title] of Object.entries(data.lists)) {
    const marks = prediction.lists[mark].flatMap((label) => {
      const drawn = drawMark(label, mark);
      if (confusion?.fault === mark && label === (confusion.reference || confusion.prediction)) drawn.classList.add("followed");
      return [" ", drawn];
    });
    paragraphs.push(element("p", { className: "concepts" }, [`${title} (${prediction.lists[mark].length})`, ...marks]));
  }
  return paragraphs;
}

function drawFigures(prediction) {
  const figures = data.measures.map((measure, index) => {
    const figure = prediction.figures[index];
    return `${measure.title}\u00a0${figure === null ? "none" : figure.toFixed(measure.decimals)}`;
  });
  return element("p", { className: "soft figures" }, [figures.join(" · ")]);
}

/** Return what a system's output is asked to show. Causes and errors are those of the chosen system alone. */
function soughtIn(system, choice) {
  return system === choice.system ? choice : { search: choice.search };
}

function drawPrediction(item, system, choice) {
  const prediction = item.predictions[system];
  const sought = soughtIn(system, choice);
  const children = [];
  if (data.systems.length > 1) children.push(element("h4", {}, [isolated(data.systems[system])]));
  if (!item.part.sent[system]) return element("section", { className: "unsent" }, [...children, UNSENT]);
  children.push(drawFigures(prediction));
  if (prediction.steps !== undefined) children.push(...drawAlignment(item, prediction, sought));
  if (prediction.lists) children.push(...drawConcepts(prediction, sought.confusion));
  return element("section", {}, children);
}

/** Return what to highlight in a text as written: what was searched for, and a followed concept. */
function soughtRanges(item, text, { search, confusion }) {
  const concept = confusion?.wordings.length ? searchFor(confusion.wordings) : null;
  return [...matchesIn(text, textPattern(item, search)), ...matchesIn(text, textPattern(item, concept))];
}

/** Return where a cause lies in an output that has no alignment to show it in. */
function causeRanges(prediction, cause) {
  if (!cause || prediction.steps !== undefined) return [];
  const words = matchesIn(prediction.text, /\S+/g);
  const spans = causeSpans(prediction, cause).filter(([start, end]) => start < end && end <= words.length);
  return spans.map(([start, end]) => [words[start][0], words[end - 1][1]]);
}

/** Draw the reference and each system's text as written. The reference's marks are those for the chosen system. */
function drawTexts(item, choice) {
  const chosen = item.predictions[choice.system];
  const isMarkedForOne = chosen.marked && data.systems.length > 1;
  const texts = [
    {
      title: isMarkedForOne ? `Reference, marked for ${data.systems[choice.system]}` : "Reference",
      pieces: chosen.markedReference ?? [[item.reference]],
      direction: chosen.direction,
      ranges: soughtRanges(item, item.reference, choice),
    },
  ];
  item.predictions.forEach((prediction, system) => {
    const sought = soughtIn(system, choice);
    texts.push({
      title: data.systems[system],
      pieces: prediction.marked ?? [[prediction.text]],
      direction: prediction.direction,
      ranges: [...soughtRanges(item, prediction.text, sought), ...causeRanges(prediction, sought.cause)],
      isSent: item.part.sent[system],
    });
  });
  for (const text of texts) text.ranges.sort((first, second) => first[0] - second[0]);
  return element("details", {}, [element("summary", {}, ["Texts as written"]), sideBySide(texts.map(drawText))]);
}

/** Draw a player, which reads its file only when it is played. */
function drawAudio(item) {
  const say = (text) => element("span", { className: "soft" }, [text]);
  if (!item.audio) return say("No audio file was found");
  const player = element("audio", { controls: true, preload: "none", src: item.audio, ariaLabel: `Play ${item.name}` });
  player.addEventListener("error", () => {
    player.replaceWith(say("The audio file has moved, or this browser can't play it"));
  });
  return player;
}

/** Say what a followed cause costs an item, and how the chosen system differs from each other one. */
function drawRemarks(item, { system, cause }) {
  const { title, decimals } = data.measures[0];
  const remarks = [];
  if (cause) {
    const cost = item.predictions[system].causes[cause][0];
    remarks.push(element("span", { className: "remark cost" }, [`Cost in ${data.costUnit}: ${Number(cost.toFixed(4))}`]));
  }
  data.systems.forEach((name, other) => {
    const gap = other === system ? null : difference(item, system, other);
    if (!gap) return;
    const verdict = verdictOf(item, system, other);
    const amount = `: ${title} ${gap > 0 ? "+" : "−"}${Math.abs(gap).toFixed(decimals)}`;
    const words = [isolated(data.systems[system]), ` is ${verdict} than `, isolated(name), amount];
    remarks.push(element("span", { className: `remark difference ${verdict}` }, words));
  });
  return remarks;
}

/** Draw one item. Long marked texts start folded, except for the first on a page. */
function drawItem(item, choice, isFirst) {
  const { part } = item;
  const name = element("bdi", {}, highlighted(item.name, matchesIn(item.name, choice.search?.name)));
  const header = element("header", {}, [element("h3", {}, [name])]);
  if (part.language) {
    header.append(element("span", { className: "soft" }, [isolated(part.title), ` (${part.name})`]));
  }
  header.append(...drawRemarks(item, choice));
  if (data.wantsAudio) header.append(drawAudio(item));
  const predictions = sideBySide(data.systems.map((_, system) => drawPrediction(item, system, choice)));
  const texts = drawTexts(item, choice);
  const { marked, steps } = item.predictions[choice.system];
  const hasOnlyMatch = texts.querySelector(".found") && !predictions.querySelector(".found");
  texts.open = marked ? isFirst : steps === undefined || Boolean(hasOnlyMatch);
  const excerpts = marked && !isFirst ? drawExcerpts(texts) : [];
  return element("article", {}, [header, predictions, ...excerpts, texts]);
}

/** Draw the first highlight of each folded text with the words around it, so that none has to be unfolded. */
function drawExcerpts(texts) {
  const excerpts = [];
  for (const text of texts.querySelectorAll(".text:has(.found)")) {
    const found = text.querySelector(".found");
    const before = new Range();
    before.setStart(text, 0);
    before.setEndBefore(found);
    const start = before.toString().length;
    const from = Math.max(0, start - SHORTEST_EXCERPT / 4);
    const shown = text.textContent.slice(from, start + SHORTEST_EXCERPT / 2);
    const words = element("bdi", {}, highlighted(shown, [[start, start + found.textContent.length]], from));
    const title = element("span", { className: "soft" }, [isolated(text.previousSibling.textContent), ": "]);
    excerpts.push(element("p", { className: "excerpt" }, [title, "…", words, "…"]));
  }
  return excerpts;
}

/** Return the words of a confusion, as in "their → there". */
function confusionWords({ reference, prediction }) {
  if (reference && prediction) return [isolated(reference), " → ", isolated(prediction)];
  return [isolated(reference || prediction)];
}

/** Draw the commonest confusions of each kind, as buttons that call `choose` with theirs. */
function drawConfusions(confusions, choose) {
  const groups = [];
  for (const [fault, title] of Object.entries(data.faults)) {
    const own = confusions.filter((confusion) => confusion.fault === fault);
    own.sort((first, second) => second.count - first.count);
    const rows = own.slice(0, CONFUSIONS_SHOWN).map((confusion) => {
      const button = drawLink(confusionWords(confusion), () => choose(confusion));
      const items = counted(confusion.items.length, data.noun);
      const times = confusion.count > confusion.items.length ? `, ${counted(confusion.count, "time")}` : "";
      const amount = ` ${items}${confusion.part.language ? ` in ${confusion.part.language}` : ""}${times}`;
      return element("li", {}, [button, element("span", { className: "soft" }, [amount])]);
    });
    if (rows.length) groups.push(element("div", {}, [element("h3", {}, [title]), element("ol", {}, rows)]));
  }
  return groups.length ? groups : ["There are none."];
}

/** Draw an example of each mark that the page uses. */
function drawLegend() {
  if (data.items[0]?.predictions[0].steps === undefined) {
    return Object.entries(data.lists).flatMap(([mark, title]) => [" ", drawMark(title, mark)]);
  }
  const examples = [
    drawColumn("substitute", "reference", "substitution"),
    drawColumn("delete", "deletion", ""),
    drawColumn("insert", "", "insertion"),
  ];
  return examples.flatMap((example) => [" ", example]);
}
