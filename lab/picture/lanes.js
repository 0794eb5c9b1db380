// The lanes: one for each goroutine, with what it does now above a track of its whole run.

function stateOf(step, g) {
  return step.States?.find(state => state.G === g);
}

function stateWords(state) {
  switch (state?.Phase) {
    case undefined: return "not started";
    case "waiting": return `waits at line ${state.Line} ${state.Text}`;
    case "fetching": return `is fetching ${state.Text}`;
    case "done": return "has ended";
    default: return "can run";
  }
}

// makeTrack joins steps in which a goroutine's state stays the same, to keep the page light.
function makeTrack(steps, g) {
  const track = make("div", "track");
  for (const step of steps) {
    const style = step.G === g && !step.Waits ? "acts" : stateOf(step, g)?.Phase ?? "";
    if (track.lastChild?.className !== style) track.append(make("i", style));
    track.lastChild.style.flexGrow = Number(track.lastChild.style.flexGrow) + 1;
  }
  track.onclick = event => {
    const {left, width} = track.getBoundingClientRect();
    show(Math.floor((event.clientX - left) / width * steps.length));
  };
  return track;
}

function makeLanes(steps) {
  const goroutines = new Set(steps.flatMap(step => (step.States ?? []).map(state => state.G)));
  const lanes = [...goroutines].sort((a, b) => a - b).map(g => {
    const lane = make("div", "lane", make("b", "", `g${g}`), make("span", ""), makeTrack(steps, g));
    lane.dataset.g = g;
    return lane;
  });
  byId("lanes").replaceChildren(...lanes);
}

function updateLanes(steps, at) {
  const step = steps[at];
  byId("lanes").style.setProperty("--past", `${100 * (at + 1) / steps.length}%`);
  for (const lane of byId("lanes").children) {
    const g = Number(lane.dataset.g);
    const state = stateOf(step, g);
    const acts = step.G === g;
    const words = lane.children[1];
    lane.classList.toggle("now", acts);
    lane.classList.toggle("idle", !acts && (!state || state.Phase === "done"));
    words.className = acts && !step.Waits ? "" : state?.Phase ?? "done";
    words.replaceChildren(acts && !step.Waits ? step.Text : stateWords(state));
    if (state?.Task) words.prepend(make("span", "task", state.Task), " · ");
  }
  reveal(byId("lanes").querySelector(".now"));
}
