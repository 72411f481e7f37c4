// Pan and zoom.
import { byId, clamp } from "./dom.js";

const camera = { x: 0, y: 0, scale: 1 };
const TOOLBAR = 56;

const viewport = () => byId("canvas").getBoundingClientRect();

export function pan(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  byId("scene").setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`);
  byId("canvas").classList.toggle("far", camera.scale < 0.45);
}

export function zoom(factor, x = viewport().width / 2, y = viewport().height / 2) {
  const ratio = clamp(camera.scale * factor, 0.002, 3) / camera.scale;
  camera.scale *= ratio;
  pan((x - camera.x) * (1 - ratio), (y - camera.y) * (1 - ratio));
}

/** Keeps a place in the scene still on the screen, after it has moved. */
export function follow(before, after) {
  pan((before.axis - after.axis) * camera.scale, (before.y - after.y) * camera.scale);
}

/** Shows an area whole, or its top if it would have to be smaller than the least scale. */
export function frameArea(area, least) {
  const { width, height } = viewport();
  camera.scale = clamp(Math.min((width - 32) / area.width, (height - TOOLBAR) / area.height), least, 1);
  const middle = area.width * camera.scale <= width ? area.x + area.width / 2 : area.axis;
  camera.x = width / 2 - middle * camera.scale;
  camera.y = Math.max(TOOLBAR / 2, (height - area.height * camera.scale) / 2) - area.y * camera.scale;
  pan(0, 0);
}

/** Brings the top of an area to the middle at a readable size, unless it is in view and need not be central. */
export function bringIntoView(area, central) {
  const { width, height } = viewport();
  const [x, y] = [camera.x + area.axis * camera.scale, camera.y + area.y * camera.scale];
  if (!central && x > 60 && x < width - 60 && y > TOOLBAR && y < height - 80) return;
  if (central) camera.scale = Math.max(camera.scale, 0.9);
  camera.x = width / 2 - area.axis * camera.scale;
  camera.y = height * 0.4 - area.y * camera.scale;
  pan(0, 0);
}

export function startCamera() {
  const canvas = byId("canvas");
  const pointers = new Map();
  const zoomAt = (factor, event) => zoom(factor, event.clientX - viewport().x, event.clientY - viewport().y);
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
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || (!canvas.hasPointerCapture(event.pointerId) && distance(last, event) < 4)) return;
    canvas.setPointerCapture(event.pointerId); // so the end of a drag is no click on a box
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    if (other) zoomAt(distance(event, other) / Math.max(distance(last, other), 1), other);
    else pan(event.clientX - last.clientX, event.clientY - last.clientY);
    pointers.set(event.pointerId, event);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
}
