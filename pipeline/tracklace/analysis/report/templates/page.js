// Behaviour. Users' text reaches the page only through `textContent`.
const sections = [...document.querySelectorAll("section")];
const redraws = new Map(); // for each section that has been opened
const corrections = new Map(); // "sequence,source_id,target_id" to the action

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

function correctionKey(section, ends) {
  const name = section.dataset.name.replace(/^[=+\-@]/, "'$&"); // or a spreadsheet would run it as a formula
  return `${/[",;\s]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name},${ends}`;
}

function showCorrections() {
  const card = document.getElementById("corrections"), shortcut = document.getElementById("to-corrections");
  const text = ["sequence,source_id,target_id,action", ...corrections, ""].join("\n");
  card.hidden = shortcut.hidden = corrections.size === 0;
  card.querySelector("textarea").value = text;
  card.querySelector("a").href = `data:text/csv;charset=utf-8,${encodeURIComponent(text)}`;
  shortcut.textContent = `Corrections to save: ${corrections.size}`;
  for (const button of document.querySelectorAll("[data-action]")) {
    const key = correctionKey(button.closest("section"), button.parentElement.dataset.ends);
    button.ariaPressed = corrections.get(key) === button.dataset.action;
  }
}

function trackFacts(view, track) {
  const fact = (column) => view.tracks[column][track];
  const inMetres = fact("path_metres") !== null, [unit, short] = inMetres ? ["metres", "m"] : ["pixels", "px"];
  const amount = (value, decimals, suffix) => (value === null ? "–" : `${value.toFixed(decimals)} ${suffix}`);
  const duration = `, ${amount(fact("end_time") - fact("start_time"), 1, "s")}`;
  const speed = ` at ${amount(fact(`${unit}_per_second`), 1, `${short}/s`)}`;
  return [
    ["Class", view.labels[fact("label")]],
    ["Frames", `${fact("first_frame")} to ${fact("last_frame")}${view.is_timed ? duration : ""}`],
    ["Path", `${amount(fact(`path_${unit}`), +inMetres, short)}${view.is_timed ? speed : ""}`],
    ["Detections", fact("detections") && `${fact("detections")}, from id ${fact("first_detection")} to ${fact("last_detection")}`],
    ["Weakest link", amount(fact("weakest_link"), 2, "")],
  ];
}

// The detections that would join two tracks, or a reason why none can.
function joiningEnds(view, track, other) {
  if (other === undefined) return { problem: "No track on this page has this id." };
  const { first_frame, last_frame, first_detection, last_detection } = view.tracks;
  const [early, late] = first_frame[track] < first_frame[other] ? [track, other] : [other, track];
  if (last_frame[early] >= first_frame[late]) return { problem: "The two tracks overlap in time." };
  if (last_detection[early] === null || first_detection[late] === null) return { problem: "One has no detection here." };
  return { ends: `${last_detection[early]},${first_detection[late]}` };
}

function openSection(section) {
  const part = (name) => section.querySelector(`.${name}`);
  const view = JSON.parse(section.querySelector("script").textContent);
  Object.assign(view, { window: view.time_range, label: null, selected: null, hovered: null, dragged: null, picked: [] });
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
    part("join").hidden = track === null;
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

  const picture = part("highlight"), timeline = part("timeline");
  const pixelAt = (event) => pictureScale(view, picture).from(event.offsetX, event.offsetY).map(Math.round);
  const timeAt = (event) => timeScale(view, timeline).from(event.offsetX);
  function pick(points) {
    view.picked = points;
    part("picked").hidden = !part("pick").checked;
    part("picked").textContent = JSON.stringify(points).replaceAll(",", ", ");
    hover(null);
  }
  picture.onpointermove = (event) => {
    part("pointer").textContent = `[${pixelAt(event).join(", ")}]`;
    if (!part("pick").checked) hover(trackNear(view, picture, event.offsetX, event.offsetY));
  };
  picture.onclick = (event) =>
    part("pick").checked ? pick([...view.picked, pixelAt(event)]) : select(trackNear(view, picture, event.offsetX, event.offsetY));
  picture.onpointerleave = timeline.onpointerleave = () => hover(null);
  timeline.onpointerdown = (event) => {
    timeline.setPointerCapture(event.pointerId);
    view.dragged = [timeAt(event), timeAt(event)];
  };
  timeline.onpointermove = (event) => {
    if (!view.dragged) return hover(trackOnTimeline(view, timeline, event.offsetX, event.offsetY));
    view.dragged[1] = timeAt(event);
    drawTimeline(view, timeline);
  };
  timeline.onpointerup = (event) => {
    const [from, to] = (view.dragged ?? [0, 0]).toSorted((a, b) => a - b);
    view.dragged = null;
    if (to - from > (view.window[1] - view.window[0]) / 200) change({ window: [from, to] });
    else select(trackOnTimeline(view, timeline, event.offsetX, event.offsetY));
  };
  part("pick").onchange = () => pick([]);
  part("unzoom").onclick = () => change({ window: view.time_range });
  part("label").onchange = ({ target }) => change({ label: target.value === "" ? null : +target.value });
  part("find").oninput = ({ target }) => select(view.trackById.get(target.valueAsNumber) ?? null);

  const other = part("join").querySelector("input");
  other.oninput = () => other.setCustomValidity("");
  part("join").onsubmit = (event) => {
    event.preventDefault();
    const { ends, problem } = joiningEnds(view, view.selected, view.trackById.get(other.valueAsNumber));
    other.setCustomValidity(problem ?? "");
    if (other.reportValidity()) corrections.set(correctionKey(section, ends), "link");
    showCorrections();
  };
  section.onclick = ({ target }) => {
    if (target.dataset.track) {
      select(view.trackById.get(+target.dataset.track) ?? null);
      section.scrollIntoView({ behavior: "smooth" });
    } else if (target.dataset.action) {
      const key = correctionKey(section, target.parentElement.dataset.ends);
      if (corrections.get(key) === target.dataset.action) corrections.delete(key);
      else corrections.set(key, target.dataset.action);
      showCorrections();
    }
  };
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
document.querySelector("#corrections button").onclick = () => {
  corrections.clear();
  showCorrections();
};
showSequence(0);
