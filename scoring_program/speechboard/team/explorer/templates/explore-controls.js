// The controls. All that the reader has chosen, the view, is kept in the address, and the page is drawn from that.
// Only one page of items is ever drawn.

const PAGE_SIZE = 20;
const TYPING_PAUSE_MS = 120;
const LISTS = ["part", "group", "fault", "versus", "order"];
const NO_FILTERS = { search: "", part: "", group: "", fault: "", versus: "", error: "", order: "" };
const VERDICT_WORDS = { worse: "worse than", better: "better than", same: "the same as" };

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

const groups = new Map(); // the indexes of each group's items, by its name
let choice = null;
let chosenItems = [];
let page = 1;

/** Offer the groups of each further column of the reference. */
function listGroups() {
  for (const column of data.columns) {
    const list = element("optgroup", { label: column.name });
    for (const { label, items } of column.groups) {
      const name = `${column.name}: ${label}`;
      groups.set(name, items);
      list.append(new Option(name, name));
    }
    byId("group").append(list);
  }
  byId("group").parentElement.hidden = data.columns.length === 0;
}

function currentView() {
  return { ...NO_FILTERS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** Return each way to set a system against another. */
function comparisonsOf(system) {
  const others = [...data.systems.keys()].filter((other) => other !== system);
  return others.flatMap((other) => VERDICTS.map((verdict) => ({ other, verdict, key: `${verdict} ${data.systems[other]}` })));
}

/** Set the controls to a view, and return what it chooses. What this page doesn't offer is passed over. */
function adopt(view) {
  const system = Math.max(0, data.systems.indexOf(view.system));
  all("[name=system]")[system].checked = true;
  if (byId("search").value !== view.search) byId("search").value = view.search;
  for (const list of LISTS.map(byId)) {
    list.value = view[list.id];
    if (list.selectedIndex < 0) list.selectedIndex = 0;
  }
  const part = data.parts.find((each) => each.name === view.part);
  const [order, measure] = (byId("order").value || "cost").split(" ");
  const [kind, key] = byId("fault").value.split(" ");
  return {
    system,
    part,
    members: groups.get(view.group),
    fault: kind === "fault" ? key : null,
    cause: kind === "cause" ? key : null,
    search: view.search.trim() ? searchFor([view.search]) : null,
    versus: comparisonsOf(system).find((each) => each.key === view.versus),
    confusion: data.confusions.find((each) => each.system === system && each.part === part && each.key === view.error),
    order,
    measure: Math.max(0, data.measures.findIndex((each) => each.key === measure)),
  };
}

/** Offer each comparison, with how many of these items it would leave. */
function listComparisons(items) {
  const options = comparisonsOf(choice.system).map(({ other, verdict, key }) => {
    const count = countVerdicts(items, choice.system, other)[verdict].toLocaleString("en");
    return new Option(`${VERDICT_WORDS[verdict]} ${data.systems[other]} (${count})`, key);
  });
  byId("versus").replaceChildren(new Option("All", ""), ...options);
  byId("versus").value = choice.versus?.key ?? "";
}

/** Say in how many of all items the chosen system is worse than each other one, and better. */
function showComparisons() {
  const lines = [];
  data.systems.forEach((name, other) => {
    if (other === choice.system) return;
    const counts = countVerdicts(data.items, choice.system, other);
    const [worse, better, same] = VERDICTS.map((verdict) => {
      const words = `${verdict === "same" ? "the same" : verdict} in ${counted(counts[verdict], data.noun)}`;
      return drawLink([words], () => follow({ ...NO_FILTERS, versus: `${verdict} ${name}` }));
    });
    const words = ["Beside ", isolated(name), ", ", isolated(data.systems[choice.system]), " is "];
    words.push(worse, ", ", better, " and ", same, `, by ${data.measures[0].title}.`);
    const apart = data.items.length - counts.worse - counts.better - counts.same;
    if (apart) words.push(` Left out: ${counted(apart, data.noun)} that one of the two didn't send.`);
    lines.push(element("p", {}, words));
  });
  byId("comparisons").replaceChildren(...lines);
}

function showPage(wanted) {
  const pages = Math.max(1, Math.ceil(chosenItems.length / PAGE_SIZE));
  page = Math.min(Math.max(Math.trunc(wanted) || 1, 1), pages);
  const items = chosenItems.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  byId("items").replaceChildren(...items.map((item, index) => drawItem(item, choice, index === 0)));
  for (const pager of all(".pager")) {
    pager.hidden = pages === 1;
    Object.assign(pager.querySelector("input"), { value: page, max: pages });
    pager.querySelector(".pages").textContent = pages.toLocaleString("en");
    pager.querySelector(".previous").disabled = page === 1;
    pager.querySelector(".next").disabled = page === pages;
  }
}

function showStatus({ confusion }) {
  const words = [`${chosenItems.length.toLocaleString("en")} of ${counted(data.items.length, data.noun)}`];
  if (confusion) words.push(` · ${data.faults[confusion.fault]}: `, ...confusionWords(confusion));
  byId("status").replaceChildren(...words);
}

function showConfusions({ system, part }) {
  const own = data.confusions.filter((each) => each.system === system && (!part || each.part === part));
  const choose = (confusion) => follow({ ...NO_FILTERS, part: confusion.part.name, error: confusion.key });
  byId("confusions").replaceChildren(...drawConfusions(own, choose));
}

/** Draw the view that the address holds. */
function update() {
  const view = currentView();
  choice = adopt(view);
  const { system, part, versus } = choice;
  let items = filterItems(choice);
  listComparisons(items);
  if (versus) items = items.filter((item) => verdictOf(item, system, versus.other) === versus.verdict);
  chosenItems = sortItems(items, choice);
  for (const overview of all(".overview")) overview.hidden = Number(overview.dataset.system) !== system;
  for (const table of all(".language-losses")) {
    table.hidden = Number(table.dataset.system) !== system || table.dataset.language !== part?.name;
  }
  showComparisons();
  showStatus(choice);
  showConfusions(choice);
  showPage(Number(view.page));
}

/** Change the view, from its first page. Each change is a step for Back, and so is a whole typed search. */
function change(changes) {
  const view = { ...currentView(), page: "", ...changes };
  const address = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  const state = { isTyped: Object.keys(changes).join() === "search" };
  if (address === (location.hash || "#")) return;
  if (state.isTyped && history.state?.isTyped) history.replaceState(state, "", address);
  else history.pushState(state, "", address);
  update();
}

function goToListing() {
  byId("listing").focus();
  byId("listing").scrollIntoView();
}

/** Change the view, and go to its items. A link with a count drops the other filters, so that it opens that many. */
function follow(changes) {
  clearTimeout(typingTimer);
  byId("search").value = currentView().search;
  change(changes);
  goToListing();
}

function openCommonest() {
  history.pushState(null, "");
  byId("commonest").open = true;
  byId("commonest").querySelector("summary").focus();
  byId("commonest").scrollIntoView();
}

function turnPage(wanted) {
  change({ page: wanted });
  byId("status").focus();
  byId("status").scrollIntoView();
}

function exportItems() {
  const address = URL.createObjectURL(new Blob([csvText(chosenItems)], { type: "text/csv" }));
  element("a", { href: address, download: "items-filtered.csv" }).click();
  URL.revokeObjectURL(address);
}

function listen(selector, type, listener) {
  for (const target of all(selector)) target.addEventListener(type, (event) => listener(target, event));
}

let typingTimer;
listen("#search", "input", (box) => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => change({ search: box.value }), TYPING_PAUSE_MS);
});
listen("#group, #fault, #versus, #order", "change", (list) => change({ [list.id]: list.value }));
// A confusion belongs to one language and one system.
listen("#part", "change", (list) => change({ part: list.value, error: "" }));
listen("[name=system]", "change", (radio) => change({ system: data.systems[radio.value], error: "", versus: "" }));
listen("[data-cause]", "click", (link) => {
  follow({ ...NO_FILTERS, fault: `cause ${link.dataset.cause}`, part: link.closest("[data-language]")?.dataset.language });
});
listen("[data-part]", "click", (link) => follow({ part: link.dataset.part, search: "", error: "" }));
listen("#clear", "click", () => follow(NO_FILTERS));
listen(".to-commonest", "click", openCommonest);
listen("#export", "click", exportItems);
listen(".previous", "click", () => turnPage(page - 1));
listen(".next", "click", () => turnPage(page + 1));
listen(".pager input", "change", (box) => turnPage(Number(box.value)));
listen(".skip", "click", (_, event) => {
  event.preventDefault(); // its address would replace the view
  goToListing();
});
addEventListener("popstate", update);

byId("legend").append(...drawLegend());
listGroups();
update();
