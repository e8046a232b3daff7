"use strict";
// The address's fragment holds all of the page's state, so that a view can be linked to.

const PAGE_ROWS = 50;
const MOST_ROOMY_COLUMNS = 10;
const MOST_LISTED = 30;
const TONES = ["good", "muted", "note", "change", "disrupt", "reboot", "bad"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const marks = data.marks.map((mark) => ({ ...mark, rank: TONES.indexOf(mark.tone) }));
const columns = data.columns.map((column, id) => ({ ...column, id }));
const cells = data.cells.map(([column, mark, brief, lines], id) => (
  { id, column: columns[column], mark: marks[mark], brief: data.lines[brief][1], lines }));
const hosts = data.hosts.map((host) => {
  const own = host.cells.map((id) => cells[id]);
  // A setting has a cell for each state that its devices are in. The map shows the worst.
  const worst = [];
  for (const cell of own) {
    const other = worst[cell.column.id];
    if (!other || cell.mark.rank > other.mark.rank) worst[cell.column.id] = cell;
  }
  return { ...host, mark: marks[host.mark], cells: own, worst };
});

let state = new URLSearchParams(location.hash.slice(1));
// What the map shows: the hosts that pass the filters, and their rows and columns.
let view;

const isFine = (cell) => !cell || cell.mark.tone === "good";
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Strings among the children become text nodes. Nothing on this page is parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat());
  return node;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

// True of a text that holds any of the filter's words. `*` stands for anything.
function matcher(filter) {
  const words = (filter ?? "").toLowerCase().split(/[\s,]+/).filter(Boolean).map((word) => word.split("*"));
  const holds = (text, parts) => {
    let from = 0;
    for (const part of parts) {
      const at = text.indexOf(part, from);
      if (at < 0) return false;
      from = at + part.length;
    }
    return true;
  };
  return (text) => words.length === 0 || words.some((parts) => holds(text.toLowerCase(), parts));
}

function select() {
  const [isHost, isColumn] = [matcher(state.get("hosts")), matcher(state.get("columns"))];
  const status = state.get("status");
  const chosen = hosts.filter((host) => isHost(host.name) && (!status || host.mark.label === status));
  let shown = columns.filter((column) => isColumn(`${column.section} ${column.name}`));
  const ranks = columns.map(({ id }) => chosen.reduce((rank, host) => Math.max(rank, host.worst[id]?.mark.rank ?? -1), -1));
  shown = shown.filter(({ id }) => ranks[id] >= 0).sort((a, b) => ranks[b.id] - ranks[a.id]);
  const troubled = shown.filter(({ id }) => ranks[id] > 0);
  if (!state.has("all") && troubled.length > 0) shown = troubled;

  const likeness = (host) => host.mark.label + shown.map(({ id }) => host.worst[id]?.mark.sign ?? " ").join("");
  const rows = state.has("each") ? chosen.map((host) => [host]) : groupBy(chosen, likeness);
  rows.sort((a, b) => b[0].mark.rank - a[0].mark.rank || b.length - a.length);
  const pages = Math.max(1, Math.ceil(rows.length / PAGE_ROWS));
  const page = Math.min(Math.max(parseInt(state.get("page"), 10) || 1, 1), pages);
  const visible = rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  return { hosts: chosen, columns: shown, rows, visible, page, pages };
}

function sign(mark) {
  return element("span", { className: `sign ${mark.tone}`, role: "img", ariaLabel: mark.label }, mark.sign);
}

function drawMap() {
  const isRoomy = view.columns.length <= MOST_ROOMY_COLUMNS;
  const heading = (column) => element("th", { scope: "col", tabIndex: -1, title: `${column.section} ${column.name}` },
    element("div", {}, element("small", {}, column.section), " ", column.name));
  const square = (row, column) => {
    const cell = row[0].worst[column.id];
    if (!cell) return element("td", { tabIndex: -1 });
    const node = element("td", { tabIndex: -1, className: cell.mark.tone, title: `${column.name}: ${cell.mark.label}` });
    if (isRoomy) {
      const briefs = new Set(row.map((host) => host.worst[column.id].brief));
      node.append(element("div", {}, element("b", {}, cell.mark.sign), " ", briefs.size > 1 ? "values differ" : cell.brief));
    } else {
      node.append(cell.mark.sign);
      node.ariaLabel = cell.mark.label;
    }
    return node;
  };
  const line = (row) => {
    const more = row.length > 1 ? element("small", {}, ` and ${(row.length - 1).toLocaleString("en")} more`) : [];
    const name = element("div", {}, sign(row[0].mark), row[0].name, more);
    return element("tr", {}, element("th", { scope: "row", tabIndex: -1, title: row[0].name }, name),
      view.columns.map((column) => square(row, column)));
  };
  const map = byId("map");
  map.className = isRoomy ? "roomy" : "dense";
  map.replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "col", tabIndex: 0 }, "Hosts"), view.columns.map(heading))),
    element("tbody", {}, view.visible.map(line)));

  const page = view.pages > 1 ? `, page ${view.page} of ${view.pages}` : "";
  byId("count").textContent = view.hosts.length === 0 ? "No host matches."
    : `${count(view.hosts.length, "host")} in ${count(view.rows.length, "row")}${page}; `
      + `${view.columns.length} of ${count(columns.length, data.noun)}`;
  byId("pager").hidden = view.pages === 1;
  byId("previous").disabled = view.page === 1;
  byId("next").disabled = view.page === view.pages;
}

function drawFilters() {
  for (const id of ["hosts", "columns"]) byId(id).value = state.get(id) ?? "";
  for (const id of ["each", "all"]) byId(id).checked = state.has(id);
  for (const button of byId("statuses").children) button.ariaPressed = button.value === state.get("status");
}

function fields(ids) {
  const list = element("dl");
  let previous;
  for (const [label, text, isLink] of ids.map((id) => data.lines[id])) {
    if (label !== previous) list.append(element("dt", {}, label));
    list.append(element("dd", {}, isLink ? element("a", { href: text, rel: "noreferrer" }, text) : text));
    previous = label;
  }
  return ids.length > 0 ? list : [];
}

function link(text, selection) {
  return element("button", { type: "button", className: "link", onclick: () => show(selection) }, text);
}

// The first of `items`, and a button that brings the rest.
function some(items, draw) {
  const more = element("button", { type: "button", className: "link" }, `Show ${items.length - MOST_LISTED} more`);
  more.onclick = () => {
    const rest = items.slice(MOST_LISTED).map(draw);
    more.replaceWith(...rest);
    (rest[0].querySelector("button") ?? rest[0]).focus();
  };
  return [...items.slice(0, MOST_LISTED).map(draw), ...(items.length > MOST_LISTED ? [more] : [])];
}

function names(members) {
  return element("p", { className: "names" }, some(members, (host) => link(host.name, { host: host.name })));
}

// The columns in which any of `members` is not fine, with the most pressing first.
function troubles(members, candidates, selection) {
  const found = [];
  for (const column of candidates) {
    const wrong = members.map((host) => host.worst[column.id]).filter((cell) => !isFine(cell));
    if (wrong.length === 0) continue;
    const { mark } = wrong.reduce((worst, cell) => (cell.mark.rank > worst.mark.rank ? cell : worst));
    const number = wrong.filter((cell) => cell.mark.rank === mark.rank).length;
    const others = number < wrong.length ? `, ${wrong.length - number} more` : "";
    found.push({ column, mark, number, tally: others ? `${number} ${mark.label}${others}` : count(number, "host") });
  }
  found.sort((a, b) => b.mark.rank - a.mark.rank || b.number - a.number);
  if (found.length === 0) return [];
  return element("ul", {}, some(found, ({ column, mark, tally }) => element("li", {}, sign(mark),
    link(column.name, { ...selection, column: column.id }), element("small", {}, tally))));
}

function aboutFleet() {
  const list = troubles(view.hosts, view.columns, {});
  return [
    element("h2", {}, list instanceof Element ? `By ${data.noun}` : `No ${data.noun} to look at`), list, fields(data.about),
    element("p", { className: "hint" }, "Select a host, a heading or a cell for its details. "
      + "Arrow keys move in the map, Enter selects, Escape goes back, and / filters hosts."),
  ];
}

function aboutHost(host) {
  const own = host.cells.filter((cell) => state.has("all") || !isFine(cell));
  own.sort((a, b) => b.mark.rank - a.mark.rank);
  const card = (cell) => element("article", {},
    element("h3", {}, sign(cell.mark), link(cell.column.name, { column: cell.column.id }), " ", element("small", {}, cell.mark.label)),
    fields([...cell.lines, ...cell.column.lines]));
  const fine = host.cells.length - own.length;
  return [
    element("h2", {}, sign(host.mark), host.name, " ", element("small", {}, host.mark.label)), fields(host.lines),
    ...some(own, card), fine > 0 ? element("p", { className: "hint" }, `Fine: ${count(fine, data.noun)}.`) : [],
  ];
}

function aboutRow(row) {
  const shared = row[0].lines.filter((line) => row.every((host) => host.lines.includes(line)));
  return [
    element("h2", {}, sign(row[0].mark), count(row.length, "host"), " ", element("small", {}, row[0].mark.label)),
    troubles(row, view.columns, { row: row[0].name }), fields(shared), names(row),
  ];
}

function aboutColumn(column, members) {
  const pairs = members.flatMap((host) => host.cells.filter((cell) => cell.column === column).map((cell) => ({ host, cell })));
  const groups = groupBy(pairs, ({ cell }) => cell.id);
  groups.sort((a, b) => b[0].cell.mark.rank - a[0].cell.mark.rank || b.length - a.length);
  const card = (group) => element("article", {},
    element("h3", {}, sign(group[0].cell.mark), `${count(group.length, "host")}: ${group[0].cell.mark.label}`),
    fields(group[0].cell.lines), names(group.map(({ host }) => host)));
  return [
    element("h2", {}, column.name, " ", element("small", {}, column.section)), fields(column.lines), ...some(groups, card),
    groups.length === 0 ? element("p", { className: "hint" }, "Nothing is reported of it on these hosts.") : [],
  ];
}

function drawDetail() {
  const host = hosts.find(({ name }) => name === state.get("host"));
  const row = view.rows.find((members) => members[0].name === state.get("row"));
  const column = columns.find(({ id }) => String(id) === state.get("column"));
  let content;
  if (column) content = aboutColumn(column, row ?? view.hosts);
  else if (row?.length > 1) content = aboutRow(row);
  else if (host ?? row) content = aboutHost(host ?? row[0]);
  const close = element("button", { type: "button", onclick: back }, "Close");
  byId("detail").replaceChildren(...(content ? [close, ...content] : aboutFleet()).flat());
  byId("detail").scrollTop = 0;

  const map = byId("map");
  map.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  const [down, across] = [view.visible.indexOf(row) + 1, view.columns.indexOf(column) + 1];
  if (down > 0 || across > 0) map.rows[down].cells[across].ariaSelected = true;
}

function draw() {
  view = select();
  drawFilters();
  drawMap();
  drawDetail();
}

function store(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined || value === "") state.delete(key);
    else state.set(key, value);
  }
  try {
    history.replaceState(null, "", `#${state}`);
  } catch {
    // A sandboxed frame, as some CI systems show artifacts in, may not change its address.
  }
}

function filter(changes) {
  store({ page: undefined, ...changes });
  draw();
  byId("scroller").scrollTop = 0;
}

function show({ host, row, column }) {
  const wasInside = byId("detail").contains(document.activeElement);
  store({ host, row, column });
  drawDetail();
  if (wasInside) byId("detail").focus();
}

function back() {
  show({});
  byId("map").querySelector("[tabindex='0']").focus();
}

// The map is one stop for Tab.
function moveTo(cell) {
  byId("map").querySelector("[tabindex='0']").tabIndex = -1;
  cell.tabIndex = 0;
  cell.focus();
}

function activate(cell) {
  moveTo(cell);
  show({ row: view.visible[cell.parentNode.rowIndex - 1]?.[0].name, column: view.columns[cell.cellIndex - 1]?.id });
  byId("detail").scrollIntoView({ block: "nearest" });
}

function onMapKey(event) {
  const far = Number.MAX_SAFE_INTEGER;
  const steps = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -far], End: [0, far],
  };
  const nearest = (items, index) => items[Math.min(Math.max(index, 0), items.length - 1)];
  const cell = event.target;
  if (event.altKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") {
    activate(cell);
  } else if (event.key in steps) {
    const [down, across] = steps[event.key];
    moveTo(nearest(nearest(byId("map").rows, cell.parentNode.rowIndex + down).cells, cell.cellIndex + across));
  } else {
    return;
  }
  event.preventDefault();
}

function start() {
  for (const members of groupBy(hosts, (host) => host.mark).sort((a, b) => b[0].mark.rank - a[0].mark.rank)) {
    const { mark } = members[0];
    const onclick = () => filter({ status: state.get("status") === mark.label ? undefined : mark.label });
    byId("statuses").append(element("button", { type: "button", value: mark.label, onclick },
      sign(mark), `${members.length.toLocaleString("en")} ${mark.label}`));
  }
  const used = [...new Set(cells.map((cell) => cell.mark))].sort((a, b) => b.rank - a.rank);
  byId("legend").append(...used.map((mark) => element("span", {}, sign(mark), mark.label)));
  byId("all").parentNode.hidden = !cells.some(isFine);
  byId("columns").placeholder = byId("columns").ariaLabel = `Filter ${data.noun}s`;
  for (const id of ["hosts", "columns"]) byId(id).oninput = () => filter({ [id]: byId(id).value });
  for (const id of ["each", "all"]) byId(id).onchange = () => filter({ [id]: byId(id).checked ? 1 : undefined });
  byId("previous").onclick = () => filter({ page: view.page - 1 });
  byId("next").onclick = () => filter({ page: view.page + 1 });
  byId("map").onkeydown = onMapKey;
  byId("map").onclick = (event) => {
    const cell = event.target.closest("th, td");
    if (cell) activate(cell);
  };
  document.onkeydown = (event) => {
    if (event.target.type === "search") return;
    if (event.key === "Escape") back();
    if (event.key === "/") {
      byId("hosts").focus();
      event.preventDefault();
    }
  };
  window.onhashchange = () => {
    state = new URLSearchParams(location.hash.slice(1));
    draw();
  };
  draw();
}

start();
