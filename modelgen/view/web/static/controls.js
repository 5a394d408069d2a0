// What the player and the live page share: their canvases, play and pause, the speed, and turning.
const element = (id) => document.getElementById(id);
const [context, graphContext] = ["scene", "graphs"].map((id) =>
  element(id).firstChild.getContext("2d"),
);
const decoded = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const DEGREES_A_PIXEL = 0.4;
const CLICK = 4; // pixels: a pointer that moves further is dragging

let playing = false;
let view = page.film?.camera.view && { ...page.film.camera.view };

function setPlaying(state) {
  playing = state;
  element("play").textContent = playing ? "Pause" : "Play";
}

function turn(right, down) {
  view = {
    ...view,
    azimuth: view.azimuth - right,
    elevation: clamp(view.elevation + down, -90, 90),
  };
}

function watchPointer(canvas, turns, { toggle, redraw }) {
  let [last, moved] = [null, 0];
  canvas.classList.toggle("turns", turns);
  canvas.onpointerdown = (event) => {
    [last, moved] = [event, 0];
    if (turns && event.isTrusted) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!last || !turns) return;
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    [last, moved] = [event, moved + Math.hypot(right, down)];
    turn(DEGREES_A_PIXEL * right, DEGREES_A_PIXEL * down);
    redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = () => (last = null);
  canvas.onclick = () => {
    if (moved <= CLICK) toggle();
    moved = 0;
  };
}

function watchKeys({ toggle, step, redraw }) {
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  document.onkeydown = (event) => {
    const [arrow, taken] = [arrows[event.key], (selector) => event.target.matches?.(selector)];
    if (event.ctrlKey || event.metaKey || event.altKey || taken("select")) return;
    if (event.key === " " && !taken("button")) toggle();
    else if (!arrow || taken("label input")) return;
    else if (event.shiftKey && view) {
      turn(5 * arrow[0], 5 * arrow[1]);
      redraw();
    } else if (arrow[0]) step(arrow[0]);
    else return;
    event.preventDefault();
  };
}

// `tick(seconds)` comes before each of the screen's frames, with the seconds of play since the last.
function begin({ toggle, step, redraw, tick }) {
  element("scene").hidden = !page.film;
  element("graphs").hidden = !page.graphs.length;
  for (const speed of page.speeds)
    element("speed").add(new Option(`${rounded(speed, 3)}x`, speed, false, speed === page.speed));
  element("play").onclick = toggle;
  watchPointer(context.canvas, Boolean(view), { toggle, redraw });
  watchPointer(graphContext.canvas, false, { toggle, redraw });
  watchKeys({ toggle, step, redraw });

  document.body.classList.toggle("framed", window.self !== window.top);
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
