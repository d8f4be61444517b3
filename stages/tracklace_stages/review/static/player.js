// The picture with its boxes. A frame and its boxes are drawn together, once both have arrived.
import { address, byId, on, placeOf, request, showMessage, tell, view } from "./store.js";

const MOST_DRAWS_PER_SECOND = 30, LEAST_FPS = 2, KEPT_BLOCKS = 8, POINT_RADIUS = 6, MOST_TAGS = 80, MOST_ZOOM = 40;
const canvas = byId("picture"), blocks = new Map();
let shown = { image: null, boxes: [] }, wanted = null, seeking = null, playing = null, hovered = null;

const lens = () => ({ picture: view.lens ?? view.picture, pixel_aspect: view.pixel_aspect });
export const scale = () => pictureScale(lens(), canvas);
export const shownBoxes = () => shown.boxes.filter(({ track }) => track || byId("dropped").checked);

async function boxesOf(index) {
  const block = Math.floor(index / view.block_frames);
  if (!blocks.has(block)) blocks.set(block, request(address(`boxes/${block}`)));
  if (blocks.size > KEPT_BLOCKS) blocks.delete([...blocks.keys()].find((key) => key !== block));
  return (await blocks.get(block))[index % view.block_frames];
}

async function imageOf(index) {
  if (!view.has_pixels) return null;
  const image = Object.assign(new Image(), { src: address(`frames/${index}`) });
  await image.decode().catch(() => request(image.src)); // which throws the reason
  return image;
}

// Go to a frame. Of many calls in a row, as when scrubbing, only the last is sure to be drawn.
export function seek(index) {
  wanted = Math.max(0, Math.min(index, view.numbers.length - 1));
  return (seeking ??= catchUp().finally(() => (seeking = null)));
}

async function catchUp() {
  try {
    while (wanted !== null) {
      const index = wanted, version = view.version;
      const [image, boxes] = await Promise.all([imageOf(index), boxesOf(index)]);
      if (version !== view.version) continue;
      if (wanted === index) wanted = null;
      [shown, view.index, hovered] = [{ image, boxes }, index, null];
      tell("frame");
    }
  } catch (error) {
    wanted = null;
    blocks.clear();
    pause();
    showMessage(error);
  }
}

export function goTo(index) {
  pause();
  return seek(index);
}

export const step = (frames) => goTo((wanted ?? view.index) + frames);

function pause() {
  playing = null;
  byId("play").textContent = "Play";
}

async function play() {
  const run = (playing = {});
  byId("play").textContent = "Pause";
  if (view.index === view.numbers.length - 1) await seek(0);
  for (let due = performance.now(); playing === run; ) {
    const rate = Math.max(view.fps, LEAST_FPS) * byId("speed").value, frames = Math.max(1, Math.round(rate / MOST_DRAWS_PER_SECOND));
    await seek(view.index + frames);
    if (view.index === view.numbers.length - 1) pause();
    // So that the server encodes one frame while the browser decodes another.
    if (view.has_pixels && view.index + frames < view.numbers.length) {
      const coming = address(`frames/${view.index + frames}`), after = address(`frames/${Math.min(view.index + 2 * frames, view.numbers.length - 1)}`);
      Object.assign(new Image(), { src: coming, onload: () => (new Image().src = after) });
    }
    due = Math.max(due + (1000 * frames) / rate, performance.now());
    await new Promise((resume) => setTimeout(resume, due - performance.now()));
  }
}

function outline(pen, { box: [left, top, width, height] }, colour, lineWidth) {
  const [x, y] = scale().to(left, top), [right, bottom] = scale().to(left + width, top + height);
  pen.beginPath();
  if (width) pen.rect(x, y, right - x, bottom - y);
  else pen.arc(x, y, POINT_RADIUS, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: colour, lineWidth }).stroke();
  return width ? [x, y] : [x + POINT_RADIUS, y - POINT_RADIUS];
}

export function draw() {
  const pen = blank(canvas), { to } = scale(), [left, top, width, height] = view.picture, boxes = shownBoxes();
  const [x, y] = to(left, top), [right, bottom] = to(left + width, top + height);
  if (shown.image) pen.drawImage(shown.image, x, y, right - x, bottom - y);
  // Under a moving camera, lines and zones are in place only on the frame that they were drawn on.
  const isInPlace = [null, view.index].includes(view.shapes_frame);
  drawShapes(pen, scale(), isInPlace ? view.shapes : { lines: {}, zones: {}, reference_points: [], arena: view.shapes.arena });
  for (const each of boxes) {
    const colour = each.track ? colourOfId(each.track) : "#c5cedd";
    const isPicked = view.picks.some(({ row, track }) => (track ? track === each.track : row === each.row));
    const isMarked = view.marked && (view.marked.track ? view.marked.track === each.track : view.marked.row === each.row);
    pen.setLineDash([]);
    if (isPicked || isMarked || each === hovered) outline(pen, each, isMarked && !isPicked ? MARK : "white", isPicked || isMarked ? 7 : 4);
    pen.setLineDash({ hidden: [6, 5], dropped: [2, 4] }[each.source] ?? []);
    const corner = outline(pen, each, colour, isPicked || isMarked ? 3 : 2);
    const label = view.classes.length > 1 && each.track ? ` ${view.labels[view.tracks.label[view.trackById.get(each.track)]]}` : "";
    const isInView = corner[0] < canvas.clientWidth && corner[1] < canvas.clientHeight && (!view.lens || Math.min(...corner) > -40);
    if (isInView && (each === hovered || isPicked || (each.track && boxes.length <= MOST_TAGS)))
      tag(pen, each.track ? `${each.track}${label}` : "dropped", corner, colour);
  }
  pen.setLineDash([]);
  const sketched = view.sketch.map((point) => to(...point));
  stroke(pen, sketched, MARK, 2);
  sketched.forEach((place, k) => (cross(pen, place), tag(pen, k + 1, [place[0] + 6, place[1] - 6], MARK)));
}

// The box under the pointer; of several, the one whose centre is nearest.
export function boxAt({ offsetX, offsetY }) {
  let nearest = null, least = Infinity;
  for (const each of shownBoxes()) {
    const [left, top, width, height] = each.box, [x, y] = scale().to(left, top), [right, bottom] = scale().to(left + width, top + height);
    const across = Math.abs(offsetX - (x + right) / 2), down = Math.abs(offsetY - (y + bottom) / 2), distance = Math.hypot(across, down);
    const isHit = across <= (right - x) / 2 + POINT_RADIUS && down <= (bottom - y) / 2 + POINT_RADIUS;
    if (isHit && distance < least) [nearest, least] = [each, distance];
  }
  return nearest;
}

canvas.onpointermove = canvas.onpointerleave = (event) => {
  const under = event.type === "pointermove" ? boxAt(event) : null;
  if (under === hovered) return;
  hovered = under;
  draw();
};
canvas.onwheel = (event) => {
  event.preventDefault();
  const [left, top, width, height] = view.picture, [x, y] = scale().from(event.offsetX, event.offsetY);
  const share = Math.min(1, Math.max(1 / MOST_ZOOM, (lens().picture[2] / width) * Math.exp(event.deltaY / 400)));
  const start = (pointer, part, low, side) => Math.max(low, Math.min(pointer - part * side * share, low + side * (1 - share)));
  const corner = [start(x, event.offsetX / canvas.clientWidth, left, width), start(y, event.offsetY / canvas.clientHeight, top, height)];
  view.lens = share < 1 ? [...corner, width * share, height * share] : null;
  draw();
};
byId("play").onclick = () => (playing ? pause() : play());
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("scrubber").oninput = ({ target }) => goTo(target.valueAsNumber);
byId("frame").onchange = ({ target }) => target.value && goTo(placeOf(view.numbers, target.valueAsNumber)) && target.blur();
byId("dropped").onchange = draw;

on("state", () => {
  const [, , width, height] = view.picture;
  byId("stage").style.setProperty("--shape", (view.pixel_aspect * width) / height);
  byId("scrubber").max = view.numbers.length - 1;
  blocks.clear();
  shown.boxes = [];
  goTo(view.index);
});
on("frame", () => {
  draw();
  if (wanted === null) byId("scrubber").value = view.index;
  if (document.activeElement !== byId("frame")) byId("frame").value = view.numbers[view.index];
  byId("time").textContent = view.is_timed ? `${view.times[view.index].toFixed(2)} s` : "";
});
