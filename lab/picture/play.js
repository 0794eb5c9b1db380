// The game, in which the student chooses who goes next. The server keeps nothing: each
// move is a whole schedule, and undo goes back to the scene before.

const played = [];
let latestRequest = 0; // An answer to an earlier request than this comes too late.

function fillSelect(select, options, wanted) {
  select.replaceChildren(...options.map(([text, value]) => new Option(text, value)));
  if (options.some(([, value]) => String(value) === String(wanted))) select.value = wanted;
}

// fillSetup offers the sites that fit the crawl, and the pages of the site.
function fillSetup(crawl, siteName, slow) {
  fillSelect(byId("crawl"), game.Crawls.map((c, i) => [`${i + 1}: ${c.Call}`, i + 1]), crawl);
  byId("crawl").parentElement.hidden = game.Crawls.length === 1;
  const {HasDepth} = game.Crawls[byId("crawl").value - 1];
  const sites = game.Sites.filter(site => site.Limit === 0 || HasDepth);
  fillSelect(byId("sitename"), sites.map(site => [site.Name, site.Name]), siteName);
  const {Pages} = sites.find(site => site.Name === byId("sitename").value);
  fillSelect(byId("slow"), [["none", 0], ...Pages.map((page, i) => [page.Path, i + 1])], slow);
}

function startGame() {
  const crawl = game.Crawls.length > 1 ? `+crawl${byId("crawl").value}` : "";
  played.length = 0;
  move(`${byId("sitename").value}${crawl}+slow${byId("slow").value}+stop1`);
}

async function move(schedule) {
  const request = ++latestRequest;
  try {
    const response = await fetch("step", {method: "POST", body: schedule});
    if (!response.ok) throw new Error(await response.text());
    const position = await response.json();
    if (request !== latestRequest) return;
    played.push(position);
    showGame();
  } catch (error) {
    byId("verdict").replaceChildren(make("p", "wrong", `No answer from crawllab. Is it still running? (${error.message})`));
  }
}

function undo() {
  latestRequest++;
  played.pop();
  showGame();
}

function showGame() {
  const position = played.at(-1);
  const moves = position.Moves ?? [];
  const hadFocus = byId("game").contains(document.activeElement);
  byId("moves").replaceChildren(
    make("b", position.Kind ? "wrong" : "", moves.length ? "Who goes next?" : position.Kind ? "It broke." : "It ended."),
    ...moves.map(m => moveButton(m, position)));
  byId("undo").disabled = played.length < 2;
  if (hadFocus) byId("moves").querySelector("button")?.focus({preventScroll: true});

  openScene(position, moves.length
    ? "You are the scheduler. Choose who goes next, and try to break the crawler. A step that leaves no choice is made for you."
    : "The crawl ended with no fault in this order. Undo, and try another. A race or a serial crawler does not show here.");
  if (position.Kind) byId("verdict").append(make("small", "", `To see it again: --replay ${position.Schedule}`));
}

function moveButton({G, Text, Schedule}, position) {
  const task = stateOf(position.Steps?.at(-1) ?? {}, G)?.Task?.split(" ")[0];
  const about = task && !Text.endsWith(` ${task}`) ? ` (${task})` : "";
  const button = make("button", "", G ? make("b", "", `g${G}${about} `) : "", Text);
  button.onclick = () => move(Schedule);
  return button;
}

function setUpGame() {
  fillSetup(game.First.Crawl, game.First.Site, game.First.Slow);
  byId("setup").onchange = event => {
    const slow = event.target === byId("slow") ? byId("slow").value : 0;
    fillSetup(byId("crawl").value, byId("sitename").value, slow);
    startGame();
  };
  byId("undo").onclick = undo;
}

function setPlaying(playing) {
  latestRequest++;
  byId("setup").hidden = !playing;
  byId("game").hidden = !playing;
  if (playing && played.length) showGame();
  else if (playing) startGame();
}
