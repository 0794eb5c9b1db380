// The page's tabs and controls. The student's text reaches the page only as text nodes,
// never as markup.

let scene; // The run that is shown.
let at;    // The index of its step that is shown.

function byId(id) {
  return document.getElementById(id);
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// reveal scrolls a panel, and only that panel, until an element is in view with
// room above and below it.
function reveal(element) {
  if (!element) return;
  const panel = element.parentElement;
  const top = element.offsetTop - panel.scrollTop;
  const room = panel.clientHeight / 4;
  if (top < room || top + element.offsetHeight > panel.clientHeight - room) {
    panel.scrollTop = element.offsetTop + element.offsetHeight / 2 - panel.clientHeight / 2;
  }
}

function show(i) {
  const steps = scene.Steps;
  at = Math.max(0, Math.min(i, steps.length - 1));
  byId("slider").value = at;
  byId("back").disabled = at === 0;
  byId("next").disabled = at === steps.length - 1;
  byId("count").textContent = `step ${scene.Skipped + at + 1} of ${scene.Skipped + steps.length}${scene.Cut ? "+" : ""}`;
  byId("step").textContent = `Goroutine ${steps[at].G} ${steps[at].Text}`;
  drawSite(scene, at);
  markStep(steps[at]);
  updateLanes(steps, at);
}

function showVerdict(ifNoFault) {
  const paragraphs = [make("p", "", scene.Text || ifNoFault)];
  if (scene.Cause) paragraphs.push(make("p", "", make("b", "", `Cause: ${scene.Cause}. `), `${scene.Why} ${scene.Advice}`));
  if (scene.Lesson) paragraphs.at(-1).append(" ", make("small", "", `Lesson: ${scene.Lesson}`));
  if (scene.Steps.length === 0 && scene.Kind) {
    const why = scene.Kind === "race" ? "A race is found on Go's own scheduler" : "The program had to be stopped";
    paragraphs.push(make("p", "done", `${why}, so there are no steps to show.`));
  }
  byId("verdict").replaceChildren(...paragraphs);
}

// openScene shows a run at the step of its fault.
function openScene(next, ifNoFault) {
  scene = next;
  scene.Steps ??= [];
  document.body.classList.toggle("stepless", scene.Steps.length === 0);
  showVerdict(ifNoFault);
  markFault(scene);
  if (scene.Steps.length === 0) return;

  const last = scene.Steps.length - 1;
  byId("slider").max = last;
  byId("fault").hidden = !scene.Kind;
  byId("fault").style.setProperty("--place", Math.min(scene.At, last) / Math.max(last, 1));
  makeLanes(scene.Steps);
  show(scene.At);
}

function addTab(name, open) {
  const tab = make("button", "", name);
  tab.onclick = () => {
    for (const other of byId("scenes").children) other.setAttribute("aria-pressed", other === tab);
    open();
  };
  byId("scenes").append(tab);
}

function onKey(event) {
  const isForBrowser = event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement;
  if (isForBrowser || !scene?.Steps.length) return;
  // A presenter's remote control sends PageUp and PageDown.
  const to = {ArrowLeft: at - 1, PageUp: at - 1, ArrowRight: at + 1, PageDown: at + 1, Home: 0, End: Infinity}[event.key];
  if (to === undefined) return;
  event.preventDefault();
  show(to);
}

function switchTheme() {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

byId("theme").onclick = switchTheme;
byId("back").onclick = () => show(at - 1);
byId("next").onclick = () => show(at + 1);
byId("fault").onclick = () => show(scene.At);
byId("slider").oninput = event => show(Number(event.target.value));
addEventListener("keydown", onKey);

if (game) {
  setUpGame();
  addTab("Play", () => setPlaying(true));
}
for (const s of scenes) {
  addTab(s.Kind || "pass", () => {
    setPlaying(false);
    openScene(s, "No fault was found. This is one of the schedules that were tried.");
  });
}
document.body.classList.add("stepless");
byId("scenes").firstChild?.click();
