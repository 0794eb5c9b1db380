// The site: a graph if it is small, and a list of its pages if it is not.

const mostPagesInGraph = 12;
const box = {width: 84, height: 46, gapX: 40, gapY: 16};

// pageState returns the style and the words for a page at a step.
function pageState(scene, at, page) {
  const {Claimed, Started, Ended} = scene.Steps[at].Pages[page];
  const beyondLimit = scene.Site.Limit > 0 && scene.Levels[page] >= scene.Site.Limit;
  if (Started > 1) return ["wrong", `${Started} fetches`];
  if (Started > 0 && beyondLimit) return ["wrong", "too deep"];
  if (Started > Ended) return ["fetching", "fetching"];
  if (Ended > 0) return scene.Site.Pages[page].Fails ? ["failed", "failed"] : ["fetched", "fetched"];
  if (beyondLimit) return ["unseen", "off limits"];
  if (scene.Kind === "missed" && at >= scene.At) return ["wrong", "missed"];
  return Claimed ? ["claimed", "claimed"] : ["unseen", "not yet"];
}

function drawSite(scene, at) {
  const graph = scene.Site.Pages.length > mostPagesInGraph ? listOfPages(scene, at) : graphOfPages(scene, at);
  graph.id = "graph";
  byId("site").replaceChildren(graph);
}

function listOfPages(scene, at) {
  const chips = scene.Site.Pages.map((page, i) => {
    const [style, words] = pageState(scene, at, i);
    const chip = make("span", `chip ${style}`, make("b", "", page.Path), ` ${words}`);
    chip.title = page.Links?.length ? `links to ${page.Links.join(" ")}` : "has no links";
    return chip;
  });
  return make("div", "", ...chips);
}

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  parent?.append(element);
  return element;
}

// graphOfPages puts each page in the column of its distance from the first page.
function graphOfPages(scene, at) {
  const pages = scene.Site.Pages;
  const column = level => [...pages.keys()].filter(i => scene.Levels[i] === level);
  const rows = Math.max(2, ...scene.Levels.map(level => column(level).length));
  const width = (Math.max(...scene.Levels) + 1) * (box.width + box.gapX);
  const height = rows * (box.height + box.gapY);
  const places = scene.Levels.map((level, i) => ({
    level,
    x: (level + 0.5) * (box.width + box.gapX),
    y: (column(level).indexOf(i) + 0.5) * height / column(level).length,
  }));

  const graph = draw(null, "svg", {viewBox: `0 -8 ${width} ${height + 16}`, role: "img", "aria-label": "The pages and their states"});
  graph.style.minWidth = `${0.8 * width}px`; // Any smaller, and the names could not be read.
  graph.style.minHeight = `${0.8 * height}px`;
  const arrow = draw(graph, "marker", {id: "arrow", viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 6, markerHeight: 6, orient: "auto"});
  draw(arrow, "path", {d: "M0 0L10 5L0 10z"});
  pages.forEach((page, i) => {
    for (const link of new Set(page.Links)) {
      const target = pages.findIndex(other => other.Path === link);
      draw(graph, "path", {class: "link", d: route(places[i], places[target], height + 4)});
    }
  });
  pages.forEach((page, i) => {
    const [style, words] = pageState(scene, at, i);
    const node = draw(graph, "g", {class: style, transform: `translate(${places[i].x} ${places[i].y})`});
    draw(node, "rect", {x: -box.width / 2, y: -box.height / 2, width: box.width, height: box.height, rx: 8});
    draw(node, "text", {class: "path", y: -3}, page.Path);
    draw(node, "text", {y: 15}, words);
  });
  return graph;
}

// route returns the path of an arrow. It keeps to the gaps between the columns and to the
// floor below them, so it never crosses a page.
function route(from, to, floor) {
  const side = box.width / 2 + 3;
  const toward = Math.sign(to.y - from.y) * 10; // Arrows that share a side of a page meet it at different points.
  if (to.level > from.level) {
    return `M${from.x + side} ${from.y + toward / 2}L${to.x - side} ${to.y - toward / 2}`;
  }
  if (to === from) {
    return `M${from.x - 12} ${from.y - box.height / 2 - 1}c0 -16 24 -18 24 -1`;
  }
  if (to.level === from.level) {
    const x = from.x + side;
    return `M${x} ${from.y + 1.6 * toward}C${x + 22} ${from.y + 1.6 * toward} ${x + 22} ${to.y - 1.6 * toward} ${x} ${to.y - 1.6 * toward}`;
  }
  const lane = box.gapX / 2 - 6;
  return `M${from.x + side} ${from.y + 16}h${lane}V${floor}H${to.x - side - lane}V${to.y + 16}h${lane}`;
}
