// Pan and zoom.
import { byId, clamp } from "./dom.js";
import { actions, standIn, state } from "./state.js";

/** Below this scale no text can be read. A graph that fits across is then only squeezed in height, so that it keeps a shape. */
const DISTANT = 0.2;
export const LEAST_SCALE = 0.0001;

const camera = { x: 0, y: 0, scale: 1, across: 1 };

const viewport = () => byId("canvas").getBoundingClientRect();

/** Returns how much of the top and of the bottom the buttons cover. */
const covered = () => [byId("toolbar").offsetHeight + 20, 52];

function setScale(scale) {
  camera.scale = scale;
  camera.across = Math.max(scale, Math.min(DISTANT, (viewport().width - 32) / state.tree.root.area.width));
}

export function pan(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  byId("scene").setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.across} ${camera.scale})`);
  byId("canvas").classList.toggle("far", camera.scale < 0.45);
  byId("canvas").classList.toggle("distant", camera.scale < DISTANT);
}

/** Returns where the top of an area is on the canvas. */
const placeOf = (area) => [camera.x + area.axis * camera.across, camera.y + area.y * camera.scale];

/** Returns where the top of an area is in the window, which does not change when a side panel opens. */
export function spotOf(area) {
  const [x, y] = placeOf(area);
  return { x: viewport().x + x, y: viewport().y + y };
}

export function middle() {
  const { x, y, width, height } = viewport();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Moves the top of an area to a spot in the window. */
export function pin(area, spot) {
  const { x, y } = spotOf(area);
  pan(spot.x - x, spot.y - y);
}

export function isInView(area) {
  const [{ width, height }, [x, y], [top, bottom]] = [viewport(), placeOf(area), covered()];
  return x > 60 && x < width - 60 && y >= top && y <= height - bottom - Math.min(area.height * camera.scale, 30);
}

function zoomAround(factor, spot) {
  const { x, y } = viewport();
  const point = { axis: (spot.x - x - camera.x) / camera.across, y: (spot.y - y - camera.y) / camera.scale };
  setScale(clamp(camera.scale * factor, LEAST_SCALE, 3));
  pin(point, spot);
}

/** Zooms around the selection if it can be seen, or else around the middle. */
export function zoom(factor) {
  const area = state.box && standIn(state.box).area;
  zoomAround(factor, area && isInView(area) ? spotOf(area) : middle());
}

/** Shows an area whole, or its top if it would have to be smaller than the least scale. */
export function frameArea(area, least) {
  const [{ width, height }, [top, bottom]] = [viewport(), covered()];
  const room = height - top - bottom;
  setScale(clamp(Math.min((width - 32) / area.width, room / area.height), least, 1));
  const centre = area.width * camera.across <= width ? area.x + area.width / 2 : area.axis;
  camera.x = width / 2 - centre * camera.across;
  camera.y = top + Math.max(0, (room - area.height * camera.scale) / 2) - area.y * camera.scale;
  pan(0, 0);
}

/** Brings the top of an area to the middle at a readable size, unless it is in view and need not be central. */
export function bringIntoView(area, central) {
  if (!central && isInView(area)) return;
  if (central) setScale(Math.max(camera.scale, 0.9));
  const [{ x, y, width, height }, [top, bottom]] = [viewport(), covered()];
  pin(area, { x: x + width / 2, y: y + top + Math.max(height - top - bottom - 30, 0) * 0.4 });
}

export function startCamera() {
  const canvas = byId("canvas");
  const pointers = new Map();
  let dragged = false;
  const zoomAt = (factor, event) => zoomAround(factor, { x: event.clientX, y: event.clientY });
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const onWheel = (event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    if (event.ctrlKey || event.metaKey) zoomAt(Math.exp(-clamp(event.deltaY * unit, -25, 25) / 100), event);
    else pan(-event.deltaX * unit, -event.deltaY * unit);
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pointers.set(event.pointerId, event);
    dragged = false;
  });
  canvas.addEventListener("click", (event) => {
    if (camera.scale < DISTANT && !dragged && event.target === canvas) actions.goToSpot({ x: event.clientX, y: event.clientY });
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || (!canvas.hasPointerCapture(event.pointerId) && distance(last, event) < 4)) return;
    canvas.setPointerCapture(event.pointerId); // so the end of a drag is no click on a box
    dragged = true;
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    if (other) zoomAt(distance(event, other) / Math.max(distance(last, other), 1), other);
    else pan(event.clientX - last.clientX, event.clientY - last.clientY);
    pointers.set(event.pointerId, event);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
}
