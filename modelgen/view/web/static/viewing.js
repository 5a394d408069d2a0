// How the reader looks at the pictures: turning, zoom and pan, and the pointer on the graphs.
const element = (id) => document.getElementById(id);
const [context, graphContext] = ["scene", "graphs"].map((id) =>
  element(id).querySelector("canvas").getContext("2d"),
);
const isFramed = window.self !== window.top;
const DEGREES_A_PIXEL = 0.4;
const CLICK = 4; // pixels: a pointer that moves further is dragging
const ZOOM = { least: 0.02, most: 200, step: 1.25, wheel: 400 }; // the last in pixels, for e times

let view = page.film?.camera.view && { ...page.film.camera.view };
let [zoom, pan] = [1, [0, 0, 0]];
let drawnScale = 0; // the page's pixels for a unit of length
let pointed = null; // the pointer's pixel across the graphs

function showScene(scene) {
  drawnScale = drawScene(context, { ...scene, view, zoom, pan });
}

function showGraphs(graphs, from, to, now) {
  drawGraphs(graphContext, graphs, from, to, now, pointed);
}

function turn(right, down) {
  view = {
    ...view,
    azimuth: view.azimuth - right,
    elevation: clamp(view.elevation + down, -90, 90),
  };
}

function shift(right, down) {
  if (drawnScale) pan = add(pan, times([right, -down, 0], 1 / drawnScale));
  element("fit").hidden = false;
}

// What is under the pointer stays there. With none, the middle does.
function magnify(factor, pointer) {
  const { x, y, width, height } = context.canvas.getBoundingClientRect();
  const offset = pointer
    ? [pointer.clientX - x - width / 2, pointer.clientY - y - height / 2]
    : [0, 0];
  const allowed = clamp(zoom * factor, ZOOM.least, ZOOM.most) / zoom;
  zoom *= allowed;
  drawnScale *= allowed;
  shift(...offset.map((pixels) => pixels * (1 - allowed)));
}

function fitPicture() {
  [zoom, pan] = [1, [0, 0, 0]];
  element("fit").hidden = true;
}

// One pointer has moved, while `other`, if there is one, is down too.
function dragScene(before, now, other) {
  const [right, down] = [now.clientX - before.clientX, now.clientY - before.clientY];
  const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  if (other) {
    shift(right / 2, down / 2);
    const [clientX, clientY] = ["clientX", "clientY"].map((key) => (now[key] + other[key]) / 2);
    magnify(apart(now) / apart(before), { clientX, clientY });
  } else if (view && !now.shiftKey) turn(DEGREES_A_PIXEL * right, DEGREES_A_PIXEL * down);
  else shift(right, down);
}

function watchDrags(canvas, drag, click) {
  const pointers = new Map(); // each one's last event, while it is down
  let dragged = false;
  canvas.onpointerdown = (event) => {
    pointers.set(event.pointerId, event);
    dragged = pointers.size > 1;
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    dragged ||= Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY) > CLICK;
    if (!dragged) return;
    const other = [...pointers.values()].find((each) => each !== before);
    pointers.set(event.pointerId, event);
    drag(before, event, other);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onclick = () => {
    if (!dragged) click();
    dragged = false;
  };
}

function watchPictures({ toggle, redraw }) {
  const redrawn =
    (change) =>
    (...given) => {
      change(...given);
      redraw();
    };
  const graphs = graphContext.canvas;
  const point = redrawn((event) => (pointed = event.offsetX / magnification(graphs)));
  watchDrags(context.canvas, redrawn(dragScene), toggle);
  watchDrags(graphs, () => {}, toggle);
  graphs.addEventListener("pointermove", point);
  graphs.onpointerleave = redrawn(() => (pointed = null));
  context.canvas.onwheel = redrawn((event) => {
    // Within another page, the wheel alone scrolls that page.
    if (isFramed && !document.fullscreenElement && !event.ctrlKey) return;
    event.preventDefault();
    magnify(Math.exp(-clamp(event.deltaY, -100, 100) / ZOOM.wheel), event);
  });
  element("closer").onclick = redrawn(() => magnify(ZOOM.step));
  element("further").onclick = redrawn(() => magnify(1 / ZOOM.step));
  element("fit").onclick = redrawn(fitPicture);
}
