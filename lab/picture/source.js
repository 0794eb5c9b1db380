// The student's source, with the goroutines that are at each line.

const sourceLines = [...document.querySelectorAll(".line")];
sourceLines.forEach((line, i) => { line.dataset.number = i + 1; });

// markFault marks the lines that a verdict names. A scene with no steps shows little
// else, so that lines which are far apart are in view together.
function markFault(scene) {
  const named = scene.Lines ?? [];
  const fold = scene.Steps.length === 0 && named.some(number => number > 0);
  const isShown = number => !fold || named.some(other => Math.abs(other - number) <= 3);
  const firstShown = sourceLines.findIndex((_, i) => isShown(i + 1));
  sourceLines.forEach((line, i) => {
    line.className = "line";
    line.classList.toggle("named", named.includes(i + 1));
    line.classList.toggle("resumes", i > firstShown && !isShown(i));
    line.hidden = !isShown(i + 1);
    line.firstChild.replaceChildren();
  });
}

function markStep(step) {
  sourceLines.forEach((line, i) => {
    const isNow = step.Line === i + 1;
    const here = (step.States ?? []).filter(state => state.G !== step.G && state.Line === i + 1 && state.Phase !== "done");
    const names = here.map(state => make("span", state.Phase, `g${state.G}`));
    if (isNow) names.unshift(make("span", "", `g${step.G}`));
    const who = line.firstChild;
    who.title = names.map(name => name.textContent).join(" ");
    if (names.length > 2) names.splice(1, Infinity, make("span", "", `+${names.length - 1}`));
    who.replaceChildren(...names);
    line.classList.toggle("now", isNow);
  });
  reveal(sourceLines[step.Line - 1]);
}
