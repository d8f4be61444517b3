// Up to two picked boxes, their tracks' strips, and what the user can say of them.
import { cropTile } from "./crops.js";
import { draw, goTo, shownBoxes } from "./player.js";
import { byId, change, latestOnly, on, placeOf, tell, view } from "./store.js";

const fetchStrips = latestOnly();

export function pick(box) {
  const earlier = view.picks.length === 1 && view.picks[0].row !== box?.row ? view.picks : [];
  return setPicks(box ? [...earlier, { row: box.row, track: box.track, index: view.index }] : []);
}

// Select a track alone, at this frame if it has a box there, and otherwise at its start.
export async function pickTrack(track, index) {
  const boxOfTrack = () => shownBoxes().find((each) => each.track === view.tracks.track_id[track]);
  await goTo(index);
  if (!boxOfTrack()) await goTo(placeOf(view.numbers, view.tracks.first_frame[track]));
  view.picks = [];
  pick(boxOfTrack());
}

async function setPicks(picks) {
  view.picks = picks;
  offerActions();
  const strips = await fetchStrips(...picks.map(({ row }) => `strip/${row}`));
  if (!strips) return;
  strips.forEach(([{ track }], k) => (picks[k].track = track)); // an answer may have changed it
  byId("strips").replaceChildren(...strips.map(stripRow));
  offerActions();
}

function stripRow(strip, k) {
  const row = element("div"), [{ track }] = strip, name = element("b", track ? `Track ${track}` : "Dropped");
  name.append(element("br"), element("small", `frame ${view.numbers[view.picks[k].index]}`));
  name.style.setProperty("--colour", track ? colourOfId(track) : SOFT);
  row.append(name, ...strip.map((shown) => cropTile(shown, shown.frame, () => goTo(shown.index))));
  return row;
}

function offerActions() {
  const [first, second] = view.picks, isOne = Boolean(first && !second), track = view.trackById.get(first?.track);
  const isKept = isOne && first.track > 0, areApart = second?.track && first.track && first.track !== second.track;
  const offered = { same: second, different: second, swap: areApart, split: isKept, delete: isKept, relabel: isKept, keep: isOne && !isKept };
  for (const [id, isOffered] of Object.entries(offered)) byId(id).hidden = !isOffered;
  byId("selection-hint").textContent = [
    "Click a box to see its track, or to correct it.",
    "To compare it, click another box, in any frame.",
    "Do these two boxes show the same object?",
  ][view.picks.length];
  byId("relabel").firstChild.value = view.labels[view.tracks.label[track]] ?? "";
  view.selected = track ?? null;
  draw();
  tell("selection");
}

async function say(kind, more) {
  const picks = view.picks;
  if (await change("answer", { kind, boxes: picks.map(({ row }) => row), frame: view.index, ...more }))
    setPicks(kind === "delete" ? [] : kind === "same" ? picks.slice(0, 1) : picks);
}

for (const kind of ["same", "different", "swap", "split", "delete", "keep"]) byId(kind).onclick = () => say(kind);
byId("relabel").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  say("label", { label: event.target.firstChild.value });
};
on("state", () => {
  byId("classes").replaceChildren(...view.classes.map((name) => new Option(name)));
  setPicks(view.picks);
});
