// The report's behaviour.
const sections = [...document.querySelectorAll("section")];
const redraws = new Map(); // for each section that has been opened

function trackFacts(view, track) {
  const fact = (column) => view.tracks[column][track];
  const [unit, short] = fact("path_metres") === null ? ["pixels", "px"] : ["metres", "m"];
  const amount = (column, suffix = "") => (fact(column) === null ? "–" : `${fact(column)} ${suffix}`);
  const duration = `, ${amount("duration_seconds", "s")}`, speed = ` at ${amount(`${unit}_per_second`, `${short}/s`)}`;
  return [
    ["Class", view.labels[fact("label")]],
    ["Frames", `${fact("first_frame")} to ${fact("last_frame")}${view.is_timed ? duration : ""}`],
    ["Path", `${amount(`path_${unit}`, short)}${view.is_timed ? speed : ""}`],
    ["Detections", fact("detections") && `${fact("detections")}, from id ${fact("first_detection")} to ${fact("last_detection")}`],
    ["Weakest link", amount("weakest_link")],
  ];
}

function openSection(section) {
  const part = (name) => section.querySelector(`.${name}`);
  const view = JSON.parse(section.querySelector("script").textContent);
  Object.assign(view, { window: view.time_range, label: null, selected: null, hovered: null, dragged: null });
  view.breaks = new Set(view.points.breaks);
  view.trackById = new Map(view.tracks.track_id.map((id, track) => [id, track]));

  const [, , width, height] = view.picture, shape = (view.pixel_aspect * width) / height;
  Object.assign(part("stage").style, { aspectRatio: shape, maxWidth: `${620 * shape}px` });
  part("label").append(...view.labels.map((label, code) => new Option(label, code)));
  part("label").hidden = view.labels.length < 2;
  view.counts.series.forEach(({ name }, rank) =>
    part("legend").appendChild(element("span", name)).style.setProperty("--colour", PALETTE[rank + 1]),
  );

  function redraw() {
    view.visible = visibleTracks(view);
    view.lanes = packLanes(view);
    part("unzoom").hidden = view.window === view.time_range;
    drawTimeline(view, part("timeline"));
    drawCounts(view, part("counts"));
    drawTrajectories(view, part("trajectories"));
    drawHighlight(view, part("highlight"));
  }
  function change(state) {
    Object.assign(view, state);
    redraw();
  }
  function hover(track) {
    view.hovered = track;
    drawHighlight(view, part("highlight"));
  }
  function select(track) {
    view.selected = track;
    if (track !== null) part("find").value = view.tracks.track_id[track];
    part("hint").hidden = track !== null;
    const strip = view.strips[view.tracks.track_id[track]] ?? [];
    part("strip").replaceChildren(...strip.map((shown) => tile(shown, `frame ${shown.frame}`)));
    part("facts").replaceChildren();
    for (const [name, value] of track === null ? [] : trackFacts(view, track))
      part("facts").insertRow().append(element("td", name), element("td", value));
    if (track !== null && !view.lanes.lane.has(track)) {
      part("label").value = "";
      change({ window: view.time_range, label: null });
    }
    drawTimeline(view, part("timeline"));
    hover(null);
  }
  function reveal(id) {
    select(view.trackById.get(+id) ?? null);
    section.scrollIntoView({ behavior: "smooth" });
  }

  for (const [id, strip] of Object.entries(view.strips))
    part("gallery").append(tile(strip[strip.length >> 1], id, () => reveal(id)));
  section.querySelectorAll(".doubt > div").forEach((end, k) => end.prepend(thumbnail(view.links[k >> 1][k % 2])));

  const picture = part("highlight");
  picture.onpointermove = ({ offsetX, offsetY }) => {
    part("pointer").textContent = `[${pictureScale(view, picture).from(offsetX, offsetY).map(Math.round).join(", ")}]`;
    hover(trackNear(view, picture, offsetX, offsetY));
  };
  picture.onclick = ({ offsetX, offsetY }) => select(trackNear(view, picture, offsetX, offsetY));
  picture.onpointerleave = () => hover(null);
  watchTimeline(view, part("timeline"), { zoom: (window) => change({ window }), choose: select, hover });
  part("unzoom").onclick = () => change({ window: view.time_range });
  part("label").onchange = ({ target }) => change({ label: target.value === "" ? null : +target.value });
  part("find").oninput = ({ target }) => select(view.trackById.get(target.valueAsNumber) ?? null);
  section.onclick = ({ target }) => target.dataset.track && reveal(target.dataset.track);
  return redraw;
}

const chooser = document.getElementById("sequence"), overview = [...document.querySelectorAll("#overview tbody tr")];

function showSequence(chosen) {
  chooser.selectedIndex = chosen;
  sections.forEach((section, index) => (section.hidden = index !== chosen));
  overview.forEach((row, index) => row.classList.toggle("current", index === chosen));
  const section = sections[chosen];
  const unopened = section?.querySelector("template");
  unopened?.replaceWith(unopened.content);
  if (!section?.querySelector("script")) return;
  if (!redraws.has(section)) redraws.set(section, openSection(section));
  redraws.get(section)();
}

overview.forEach((row, index) => (row.onclick = () => showSequence(index)));
chooser.onchange = onresize = () => showSequence(chooser.selectedIndex);
showSequence(0);
