// The controls. Each changes the choice and then calls update(). Only one page of items is ever drawn.

const PAGE_SIZE = 20;
const TYPING_PAUSE_MS = 120;
const CONTROLS = ["search", "part", "group", "fault", "order"];

const byId = (id) => document.getElementById(id);

let followed = null; // the confusion whose items are shown, if any
let chosenItems = [];
let page = 1;

/** Offer the groups of each further column of the reference. */
function listGroups() {
  data.columns.forEach(({ name, groups }, column) => {
    const list = element("optgroup", { label: name });
    list.append(...groups.map(({ label }, index) => new Option(`${name}: ${label}`, `${column} ${index}`)));
    byId("group").append(list);
  });
  byId("group").parentElement.hidden = data.columns.length === 0;
}

function readChoice() {
  const [column, index] = byId("group").value.split(" ");
  const [order, measure] = byId("order").value.split(" ");
  const [group, key] = byId("fault").value.split(" ");
  return {
    system: Number(document.querySelector("[name=system]:checked").value),
    part: byId("part").value === "" ? null : Number(byId("part").value),
    members: column === "" ? null : data.columns[column].groups[index].items,
    fault: group === "fault" ? key : null,
    cause: group === "cause" ? key : null,
    query: byId("search").value,
    order,
    measure: Number(measure),
    confusion: followed,
  };
}

function showPage(wanted) {
  const pages = Math.max(1, Math.ceil(chosenItems.length / PAGE_SIZE));
  page = Math.min(Math.max(Math.trunc(wanted) || 1, 1), pages);
  const choice = readChoice();
  const items = chosenItems.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  byId("items").replaceChildren(...items.map((item, index) => drawItem(item, choice, index === 0)));
  Object.assign(byId("page"), { value: page, max: pages });
  byId("pages").textContent = pages.toLocaleString("en");
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
}

function showStatus({ confusion }) {
  const words = [`${chosenItems.length.toLocaleString("en")} of ${counted(data.items.length, data.noun)}`];
  if (confusion) words.push(` · ${data.faults[confusion.fault]}: `, ...confusionWords(confusion));
  byId("status").replaceChildren(...words);
}

function showConfusions({ system, part }) {
  const own = data.confusions.filter((each) => each.system === system && (part === null || each.part === part));
  const choose = (confusion) => follow({ confusion, fault: "" });
  byId("confusions").replaceChildren(...drawConfusions(own, choose));
}

function update() {
  const choice = readChoice();
  chosenItems = sortItems(filterItems(choice), choice);
  for (const overview of document.querySelectorAll(".overview")) {
    overview.hidden = Number(overview.dataset.system) !== choice.system;
  }
  for (const table of document.querySelectorAll(".language-losses")) {
    table.hidden = Number(table.dataset.system) !== choice.system || Number(table.dataset.language) !== choice.part;
  }
  showStatus(choice);
  showConfusions(choice);
  showPage(1);
}

function goToListing() {
  byId("listing").focus();
  byId("listing").scrollIntoView();
}

/** Return all that the reader has chosen, as plain values for the browser's history. */
function currentView() {
  const values = Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value]));
  return { values, system: readChoice().system, confusion: data.confusions.indexOf(followed), page };
}

function restoreView(view) {
  for (const id of CONTROLS) byId(id).value = view.values[id];
  document.querySelectorAll("[name=system]")[view.system].checked = true;
  followed = data.confusions[view.confusion] ?? null;
  update();
  showPage(view.page);
}

/** Go to the items of a cause, a confusion or a language. The other lists keep their choice, and Back returns. */
function follow({ confusion = null, part = byId("part").value, fault = byId("fault").value, group = byId("group").value }) {
  history.replaceState(currentView(), "");
  followed = confusion;
  byId("search").value = "";
  byId("fault").value = fault;
  byId("part").value = part;
  byId("group").value = group;
  update();
  history.pushState(currentView(), "");
  goToListing();
}

function openCommonest() {
  history.replaceState(currentView(), "");
  history.pushState(currentView(), "");
  byId("commonest").open = true;
  byId("commonest").querySelector("summary").focus();
  byId("commonest").scrollIntoView();
}

function turnPage(wanted) {
  showPage(wanted);
  goToListing();
}

function exportItems() {
  const address = URL.createObjectURL(new Blob([csvText(chosenItems)], { type: "text/csv" }));
  element("a", { href: address, download: "items-filtered.csv" }).click();
  URL.revokeObjectURL(address);
}

let typingTimer;
byId("search").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(update, TYPING_PAUSE_MS);
});
for (const id of ["group", "fault", "order"]) byId(id).addEventListener("change", update);
for (const id of ["part", "systems"]) {
  byId(id).addEventListener("change", () => {
    followed = null; // a confusion belongs to one language and one system
    update();
  });
}
for (const button of document.querySelectorAll("[data-cause]")) {
  button.addEventListener("click", () => follow({ fault: `cause ${button.dataset.cause}` }));
}
for (const button of document.querySelectorAll("[data-part]")) {
  button.addEventListener("click", () => follow({ part: button.dataset.part }));
}
byId("clear").addEventListener("click", () => follow({ part: "", fault: "", group: "" }));
for (const button of document.querySelectorAll(".to-commonest")) button.addEventListener("click", openCommonest);
addEventListener("popstate", ({ state }) => {
  if (state) restoreView(state);
});
byId("export").addEventListener("click", exportItems);
byId("previous").addEventListener("click", () => turnPage(page - 1));
byId("next").addEventListener("click", () => turnPage(page + 1));
byId("page").addEventListener("change", () => turnPage(Number(byId("page").value)));

byId("legend").append(...drawLegend());
listGroups();
update();
