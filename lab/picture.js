// The student's text reaches the page only as text nodes, never as markup.
const byId = id => document.getElementById(id);
const lines = [...document.querySelectorAll(".line")];
let scene, steps, at;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(byId("graph").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// reveal scrolls a panel, and only that panel, until an element is in view with
// room above and below it.
function reveal(element) {
  const panel = element.parentElement, top = element.offsetTop - panel.scrollTop;
  const room = panel.clientHeight / 4;
  if (top < room || top + element.offsetHeight > panel.clientHeight - room) panel.scrollTop = element.offsetTop - panel.clientHeight / 2;
}

// pageState returns the style and the words for a page.
function pageState(i) {
  const {Started, Ended} = steps[at]?.Fetches[i] ?? {Started: 0, Ended: 0};
  if (Started > 1) return ["wrong", `fetched ${Started}×`];
  if (Started > Ended) return ["fetching", "fetching"];
  if (Ended > 0) return scene.Site.Pages[i].Fails ? ["waiting", "failed"] : ["fetched", "fetched"];
  if (scene.Site.Limit > 0 && scene.Levels[i] >= scene.Site.Limit) return ["unseen", "too deep"];
  if (scene.Kind === "missed" && at === steps.length - 1) return ["wrong", "missed"];
  return ["unseen", steps.length ? "not yet" : ""];
}

// drawGraph puts each page in the column of its distance from the first page.
// A column that would be too tall continues beside itself.
function drawGraph() {
  const graph = byId("graph"), pages = scene.Site.Pages, width = 112, height = 56, stepX = 160, stepY = 84, tallest = 4;
  const columns = [];
  for (let level = 0; scene.Levels.includes(level); level++) {
    const members = [...pages.keys()].filter(i => scene.Levels[i] === level);
    while (members.length) columns.push(members.splice(0, tallest));
  }
  const rows = Math.max(2.4, ...columns.map(column => column.length)), places = [];
  columns.forEach((column, x) => column.forEach((i, y) => {
    places[i] = {x: (x + 0.5) * stepX, y: (y + 0.5) * rows * stepY / column.length};
  }));
  graph.replaceChildren();
  graph.setAttribute("viewBox", `0 -8 ${columns.length * stepX} ${rows * stepY + 16}`);
  const arrow = draw(graph, "marker", {id: "arrow", viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 8, markerHeight: 8, orient: "auto"});
  draw(arrow, "path", {d: "M0 0L10 5L0 10z"});

  // edge returns where the line from a page's centre to a point leaves its box.
  const edge = (from, to) => {
    const dx = to.x - from.x, dy = to.y - from.y;
    const part = Math.min((width / 2 + 4) / Math.abs(dx), (height / 2 + 4) / Math.abs(dy));
    return `${from.x + dx * part} ${from.y + dy * part}`;
  };
  pages.forEach((page, i) => new Set(page.Links).forEach(link => {
    const from = places[i], to = places[pages.findIndex(other => other.Path === link)];
    // A link that leads back bends, so that it does not lie on a link that leads on.
    const between = places.some(p => p.y === from.y && p.x > to.x && p.x < from.x);
    const middle = {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 + (to.x >= from.x ? 0 : between ? 110 : 16)};
    const d = from === to
      ? `M${from.x - 18} ${from.y - height / 2}c0 -28 36 -28 36 -3`
      : `M${edge(from, middle)}Q${middle.x} ${middle.y} ${edge(to, middle)}`;
    draw(graph, "path", {class: "link", d});
  }));
  pages.forEach((page, i) => {
    const [style, words] = pageState(i);
    const node = draw(graph, "g", {class: style, transform: `translate(${places[i].x} ${places[i].y})`});
    draw(node, "rect", {x: -width / 2, y: -height / 2, width, height, rx: 10});
    draw(node, "text", {class: "path", y: -3}, page.Path);
    draw(node, "text", {y: 19}, words);
  });
}

function stateWords(state) {
  if (!state) return "not started";
  if (state.Phase === "waiting") return `waits at line ${state.Line} ${state.Text}`;
  if (state.Phase === "fetching") return `is fetching ${state.Text}`;
  return state.Phase === "done" ? "has ended" : "can run";
}

function drawLanes() {
  const stateOf = (step, g) => step.States?.find(state => state.G === g);
  const all = new Set(steps.flatMap(step => (step.States ?? []).map(state => state.G)));
  const lanes = [...all].sort((a, b) => a - b).map(g => {
    const track = make("div", "track", ...steps.map((step, i) => {
      const cell = make("i", `${stateOf(step, g)?.Phase ?? ""} ${step.G === g ? "acts" : ""} ${i > at ? "future" : ""}`);
      cell.onclick = () => show(i);
      return cell;
    }));
    const state = stateOf(steps[at], g), acts = steps[at].G === g;
    const words = acts && !steps[at].Waits ? make("span", "", steps[at].Text) : make("span", state?.Phase ?? "done", stateWords(state));
    return make("div", acts ? "lane now" : "lane", make("b", "", `g${g}`), words, track);
  });
  const scroll = byId("lanes").scrollTop;
  byId("lanes").replaceChildren(...(lanes.length ? lanes : [make("p", "note", "The lines at fault are marked in the source.")]));
  byId("lanes").scrollTop = scroll;
  const current = byId("lanes").querySelector(".now");
  if (current) reveal(current);
}

function markSource() {
  const step = steps[at];
  lines.forEach((line, i) => {
    line.classList.toggle("now", step ? step.Line === i + 1 : scene.Lines?.includes(i + 1) === true);
    line.classList.toggle("named", scene.Lines?.includes(i + 1) === true);
    const stopped = (step?.States ?? []).filter(s => s.G !== step.G && s.Line === i + 1 && s.Phase !== "done");
    line.firstChild.replaceChildren(
      ...(step?.Line === i + 1 ? [make("span", "", `g${step.G}`)] : []),
      ...stopped.map(s => make("span", s.Phase === "ready" ? "done" : s.Phase, `g${s.G}`)));
  });
  const current = document.querySelector(".line.now");
  if (current) reveal(current);
}

function show(i) {
  at = Math.max(0, Math.min(i, steps.length - 1));
  const step = steps[at];
  byId("slider").value = at;
  byId("count").textContent = step ? `step ${at + 1} of ${steps.length}${scene.Cut ? "+" : ""}` : "";
  byId("step").textContent = step ? `Goroutine ${step.G} ${step.Text}`
    : scene.Kind === "race" ? "A race is found on Go's own scheduler, so it has no steps." : "The program had to be stopped, so it has no steps.";
  markSource();
  drawGraph();
  drawLanes();
}

function openScene(i) {
  scene = scenes[i];
  steps = scene.Steps ?? [];
  [...byId("scenes").children].forEach((button, j) => button.setAttribute("aria-pressed", i === j));
  byId("verdict").textContent = scene.Text || "This is one of the schedules that were tried.";
  byId("slider").max = Math.max(0, steps.length - 1);
  show(0);
}

scenes.forEach((s, i) => {
  const button = make("button", "", s.Kind || "pass");
  button.title = s.Schedule;
  button.onclick = () => openScene(i);
  byId("scenes").append(button);
});
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
if (scenes.length) {
  byId("back").onclick = () => show(at - 1);
  byId("next").onclick = () => show(at + 1);
  byId("slider").oninput = event => show(Number(event.target.value));
  addEventListener("keydown", event => {
    // A presenter's remote control sends PageUp and PageDown.
    const to = {ArrowLeft: at - 1, PageUp: at - 1, ArrowRight: at + 1, PageDown: at + 1, Home: 0, End: steps.length}[event.key];
    if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(to);
  });
  openScene(0);
}
