// The controls that the player and the live page share: their buttons, their keys and the clock.
const decoded = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// The button that each key presses.
const SHORTCUTS = { "+": "closer", "=": "closer", "-": "further", 0: "fit", f: "full", F: "full" };

let playing = false;

function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function setPlaying(state) {
  playing = state;
  setText("play", playing ? "Pause" : "Play");
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
}

// A control keeps Space for itself only if the keyboard led to it.
function watchKeys({ toggle, step, redraw }) {
  let tabbed = true;
  document.onpointerdown = () => {
    tabbed = false;
  };
  document.onkeydown = (event) => {
    const [arrow, taken] = [ARROWS[event.key], (selector) => event.target.matches?.(selector)];
    tabbed ||= event.key === "Tab";
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === " ") {
      if (tabbed && taken("button, select")) return;
      if (taken("button, select")) event.target.blur();
      toggle();
    } else if (taken("select, [type=text]")) return;
    else if (Object.hasOwn(SHORTCUTS, event.key)) element(SHORTCUTS[event.key]).click();
    else if (!arrow || taken(".slider input")) return;
    else if (event.shiftKey && view) {
      turn(5 * arrow[0], 5 * arrow[1]);
      redraw();
    } else if (arrow[0]) step(arrow[0]);
    else return;
    event.preventDefault();
  };
}

// `tick(seconds)` comes before each frame of the screen, with the seconds of play since the last.
function begin({ toggle, step, redraw, tick }) {
  element("scene").hidden = !page.film;
  element("graphs").hidden = !page.graphs.length;
  element("full").hidden = !document.fullscreenEnabled;
  for (const speed of page.speeds)
    element("speed").add(new Option(`${rounded(speed, 3)}x`, speed, false, speed === page.speed));
  element("play").onclick = toggle;
  element("step").onclick = () => step(1);
  element("full").onclick = toggleFullScreen;
  watchPictures({ toggle, redraw });
  watchKeys({ toggle, step, redraw });

  document.body.classList.toggle("framed", isFramed);
  darkMode.onchange = redraw;
  new ResizeObserver(redraw).observe(element("views"));
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);

  let before = null;
  const frame = (now) => {
    requestAnimationFrame(frame);
    tick(playing && before !== null ? (now - before) / 1000 : 0);
    before = now;
  };
  requestAnimationFrame(frame);
  redraw();
}
