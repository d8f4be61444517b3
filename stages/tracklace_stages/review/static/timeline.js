// The report's timeline, with a playhead.
import { goTo } from "./player.js";
import { pickTrack } from "./selection.js";
import { byId, on, placeOf, showMessage, view } from "./store.js";

const HEIGHT = 150;
const canvas = byId("timeline");

export function layOut(window = view.window) {
  const isZoomed = Boolean(window) && String(window) !== String(view.time_range);
  view.window = isZoomed ? window : view.time_range;
  view.visible = visibleTracks(view);
  view.lanes = packLanes(view, HEIGHT);
  byId("unzoom").hidden = !isZoomed;
  byId("track-count").textContent = `${view.tracks.track_id.length.toLocaleString("en")} tracks`;
  drawTimeline(view, canvas);
  movePlayhead();
}

function movePlayhead() {
  const time = view.times[view.index];
  byId("playhead").hidden = time < view.window[0] || time > view.window[1];
  byId("playhead").style.left = `${timeScale(view, canvas).to(time) - 1}px`;
}

watchTimeline(view, canvas, {
  zoom: layOut,
  choose(track, time) {
    const index = placeOf(view.times, time);
    drawTimeline(view, canvas);
    return track === null ? goTo(index) : pickTrack(track, index);
  },
});
byId("unzoom").onclick = () => layOut(null);
byId("find").onchange = ({ target }) => {
  if (!target.value) return;
  const track = view.trackById.get(target.valueAsNumber);
  showMessage(track === undefined ? new Error(`There is no track ${target.value}.`) : null);
  if (track !== undefined) pickTrack(track, view.index);
  target.blur();
};
on("state", () => layOut());
on("selection", () => view.window && view.lanes && drawTimeline(view, canvas));
on("frame", movePlayhead);
