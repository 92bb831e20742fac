// Turning items into elements. Texts enter the page only through element(), and so always as text.

const STEP_NAMES = { s: "substitute", d: "delete", i: "insert" };
const CONFUSIONS_SHOWN = 12;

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

/** Draw one error: the reference's word above, and the system's below. */
function drawColumn(fault, said, heard) {
  const above = said ? element("del", {}, [said]) : element("span");
  const below = heard ? element("ins", {}, [heard]) : element("span");
  return element("span", { className: `column ${fault}`, title: data.faults[fault] }, [above, below]);
}

/** Draw a whole alignment, by walking through both cleaned texts as the steps say. A followed confusion is framed. */
function drawAlignment(item, prediction, confusion) {
  const tokens = (text) => (item.separator ? text.split(item.separator) : [...text]).values();
  const said = tokens(item.cleaned);
  const heard = tokens(prediction.cleaned);
  const children = [];
  for (const step of prediction.steps) {
    const above = step === "i" ? "" : said.next().value;
    const below = step === "d" ? "" : heard.next().value;
    const drawn = step === "e" ? above : drawColumn(STEP_NAMES[step], above, below);
    if (confusion?.reference === above && confusion.prediction === below) drawn.classList?.add("followed");
    children.push(drawn, item.separator);
  }
  return element("p", { className: "alignment", dir: item.direction }, children);
}

function drawMark(text, mark) {
  return element("mark", { className: mark, title: data.lists[mark] }, [text]);
}

/** Draw a titled text from its [text, mark] pieces. */
function drawText(title, pieces) {
  const children = pieces.map(([text, mark]) => (mark ? drawMark(text, mark) : text));
  const isBlank = pieces.every(([text]) => !text.trim());
  const body = isBlank
    ? element("p", { className: "soft" }, ["No text"])
    : element("p", { className: "text", dir: "auto" }, children);
  return element("div", {}, [element("h4", {}, [isolated(title)]), body]);
}

function drawConcepts(prediction) {
  const paragraphs = [];
  for (const [mark, title] of Object.entries(data.lists)) {
    const labels = prediction.lists[mark];
    const marks = labels.flatMap((label) => [" ", drawMark(label, mark)]);
    paragraphs.push(element("p", { className: "concepts" }, [`${title} (${labels.length})`, ...marks]));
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

function drawPrediction(item, system, confusion) {
  const prediction = item.predictions[system];
  const children = [];
  if (data.systems.length > 1) children.push(element("h4", {}, [isolated(data.systems[system])]));
  children.push(drawFigures(prediction));
  if (prediction.steps !== undefined) children.push(drawAlignment(item, prediction, confusion));
  if (prediction.lists) children.push(...drawConcepts(prediction));
  return element("section", {}, children);
}

/** Draw the reference and each system's text as written. The reference's marks are those for the chosen system. */
function drawTexts(item, system, isOpen) {
  const chosen = item.predictions[system];
  const isMarkedForOne = chosen.marked && data.systems.length > 1;
  const title = isMarkedForOne ? `Reference, marked for ${data.systems[system]}` : "Reference";
  const texts = [drawText(title, chosen.markedReference ?? [[item.reference]])];
  item.predictions.forEach((prediction, index) => {
    texts.push(drawText(data.systems[index], prediction.marked ?? [[prediction.text]]));
  });
  return element("details", { open: isOpen }, [element("summary", {}, ["Texts as written"]), sideBySide(texts)]);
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

/** Draw one item. Long marked texts start folded, except for the first on a page. */
function drawItem(item, { system, confusion }, isFirst) {
  const part = data.parts[item.part];
  const header = element("header", {}, [element("h3", {}, [isolated(item.name)])]);
  if (part.language) {
    header.append(element("span", { className: "soft" }, [isolated(part.title), ` (${part.folder}/${part.language})`]));
  }
  if (data.wantsAudio) header.append(drawAudio(item));
  const predictions = data.systems.map((_, index) => drawPrediction(item, index, confusion));
  const { marked, steps } = item.predictions[system];
  const showsTexts = marked ? isFirst : steps === undefined;
  return element("article", {}, [header, sideBySide(predictions), drawTexts(item, system, showsTexts)]);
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
      const button = element("button", { type: "button", className: "link" }, confusionWords(confusion));
      button.addEventListener("click", () => choose(confusion));
      const language = data.parts[confusion.part].language;
      const amount = ` ${counted(confusion.count, "time")}${language ? ` in ${language}` : ""}`;
      return element("li", {}, [button, element("span", { className: "soft" }, [amount])]);
    });
    if (rows.length) groups.push(element("div", {}, [element("h3", {}, [title]), element("ol", {}, rows)]));
  }
  return groups.length ? groups : ["There are none."];
}

/** Draw an example of each mark that the page uses. */
function drawLegend() {
  if (data.items[0]?.cleaned === undefined) {
    return Object.entries(data.lists).flatMap(([mark, title]) => [" ", drawMark(title, mark)]);
  }
  const examples = [
    drawColumn("substitute", "reference", "substitution"),
    drawColumn("delete", "deletion", ""),
    drawColumn("insert", "", "insertion"),
  ];
  return examples.flatMap((example) => [" ", example]);
}
