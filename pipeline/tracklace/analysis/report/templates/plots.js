// Drawing, for the report and the review app. A `view` is one sequence's data, with its time window,
// class filter and selected track. Users' text reaches the page only through `textContent`.
const MARGIN = { left: 36, right: 24, top: 12, bottom: 22 };
const INK = "#1b2330", SOFT = "#626d80", RULE = "#e2e6ed", ALARM = "#d92d20", MARK = "#ffd54a";
const SVG = new DOMParser().parseFromString("<svg>", "text/html").body.firstChild.namespaceURI; // spares the page a URL

const colourOfId = (id) => PALETTE[Math.abs(id) % PALETTE.length];
const colourOf = (view, track) => colourOfId(view.tracks.track_id[track]);
const endOf = (view, track) => view.tracks.end_time[track];

function element(name, text, properties) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

// A `Thumbnail` of thumbnails.py: a box among its neighbours, on their pixels if there are any.
function thumbnail({ window, box, neighbours, crop, url }) {
  const shape = (name, attributes) => {
    const made = document.createElementNS(SVG, name);
    for (const entry of Object.entries(attributes)) made.setAttribute(...entry);
    return made;
  };
  const placed = ([x, y, width, height]) => ({ x, y, width, height });
  const outline = (each, kind) =>
    each[2]
      ? shape("rect", { class: kind, ...placed(each) })
      : shape("ellipse", { class: kind, cx: each[0], cy: each[1], rx: window[2] / 30, ry: window[3] / 30 });
  const picture = shape("svg", { class: "thumbnail", viewBox: window.join(" "), preserveAspectRatio: "none" });
  if (url) picture.append(shape("image", { href: url, ...placed(crop), preserveAspectRatio: "none" }));
  picture.append(...neighbours.map((each) => outline(each, "other")), outline(box, "own"));
  return picture;
}

// A thumbnail over its caption; a button if it can be clicked.
function tile(shown, caption, onclick) {
  const made = element(onclick ? "button" : "div", caption, { className: "tile", onclick });
  made.prepend(thumbnail(shown));
  return made;
}

function visibleTracks(view) {
  const [from, to] = view.window, { label, start_time } = view.tracks;
  return [...label.keys()].filter(
    (track) => (view.label === null || label[track] === view.label) && start_time[track] <= to && endOf(view, track) >= from,
  );
}

function blank(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "11px system-ui, sans-serif", lineJoin: "round", lineCap: "round" });
}

function stroke(pen, points, colour, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

function tag(pen, text, [x, y], colour) {
  const width = pen.measureText(text).width + 10;
  x = Math.max(0, Math.min(x, pen.canvas.clientWidth - width));
  y = Math.max(18, Math.min(y, pen.canvas.clientHeight));
  Object.assign(pen, { fillStyle: colour }).fillRect(x, y - 18, width, 18);
  Object.assign(pen, { fillStyle: INK }).fillText(text, x + 5, y - 5);
}

function pictureScale(view, canvas) {
  const [left, top, width] = view.picture, across = canvas.clientWidth / width, down = across / view.pixel_aspect;
  return { to: (x, y) => [(x - left) * across, (y - top) * down], from: (x, y) => [x / across + left, y / down + top] };
}

function timeScale(view, canvas) {
  const [from, to] = view.window, scale = (canvas.clientWidth - MARGIN.left - MARGIN.right) / (to - from);
  return { to: (time) => MARGIN.left + (time - from) * scale, from: (x) => from + (x - MARGIN.left) / scale };
}

function* pointsInWindow(view, track) {
  const { start, time } = view.points;
  for (let point = start[track]; point < start[track + 1]; point++)
    if (time[point] >= view.window[0] && time[point] <= view.window[1]) yield point;
}

function traceTrack(pen, view, scale, track) {
  pen.beginPath();
  let place = null;
  for (const point of pointsInWindow(view, track)) {
    place = scale.to(view.points.x[point], view.points.y[point]);
    if (view.breaks.has(point)) pen.moveTo(...place);
    pen.lineTo(...place);
  }
  return place;
}

function drawTrajectories(view, canvas) {
  const pen = blank(canvas), scale = pictureScale(view, canvas), count = view.visible.length;
  pen.lineWidth = count > 300 ? 1 : 1.8; // hairlines are also far quicker to draw
  pen.globalAlpha = Math.max(0.04, Math.min(0.95, (150 / count) ** 0.75));
  for (const track of view.visible) {
    const end = traceTrack(pen, view, scale, track);
    pen.strokeStyle = pen.fillStyle = colourOf(view, track);
    pen.stroke();
    if (end && count <= 300) pen.fill(new Path2D(`M${end[0] - 3},${end[1]}a3,3 0 1,0 6,0a3,3 0 1,0 -6,0`));
  }
}

function drawShapes(pen, scale, { lines, zones, reference_points, arena }) {
  const placed = (points) => points.map((point) => scale.to(...point));
  if (arena) {
    pen.setLineDash([8, 6]);
    stroke(pen, placed([...arena, arena[0]]), MARK, 2);
    pen.setLineDash([]);
    tag(pen, "arena", scale.to(...arena[0]), MARK);
  }
  for (const [name, corners] of Object.entries(zones)) {
    stroke(pen, placed([...corners, corners[0]]), "#fffc", 1.5);
    Object.assign(pen, { fillStyle: "#ffffff24" }).fill();
    tag(pen, name, scale.to(...corners[0]), "white");
  }
  for (const [name, ends] of Object.entries(lines)) {
    stroke(pen, placed(ends), INK, 5);
    stroke(pen, placed(ends), "white", 3);
    tag(pen, name, scale.to(...ends[0]), "white");
  }
  for (const place of placed(reference_points.map((point) => point.pixel))) cross(pen, place);
}

function cross(pen, [x, y]) {
  stroke(pen, [[x - 5, y], [x + 5, y]], MARK, 2);
  stroke(pen, [[x, y - 5], [x, y + 5]], MARK, 2);
}

function drawHighlight(view, canvas) {
  const pen = blank(canvas), scale = pictureScale(view, canvas);
  if (view.selected !== null) Object.assign(pen, { fillStyle: "#141a2480" }).fillRect(0, 0, canvas.width, canvas.height);
  drawShapes(pen, scale, view.shapes);
  for (const track of new Set([view.selected, view.hovered])) {
    const end = track === null ? null : traceTrack(pen, view, scale, track);
    if (!end) continue;
    Object.assign(pen, { strokeStyle: "white", lineWidth: 5.5 }).stroke();
    Object.assign(pen, { strokeStyle: colourOf(view, track), lineWidth: 3 }).stroke();
    tag(pen, `${view.labels[view.tracks.label[track]]} ${view.tracks.track_id[track]}`, end, colourOf(view, track));
  }
}

function trackNear(view, canvas, x, y) {
  const scale = pictureScale(view, canvas);
  let nearest = null, least = 14;
  for (const track of view.visible)
    for (const point of pointsInWindow(view, track)) {
      const place = scale.to(view.points.x[point], view.points.y[point]);
      const distance = Math.hypot(place[0] - x, place[1] - y);
      if (distance < least) [nearest, least] = [track, distance];
    }
  return nearest;
}

function ticks(from, to, count, steps = []) {
  const rough = (to - from) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = [...steps, power, 2 * power, 5 * power, 10 * power].find((each) => each >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, k) => +((first + k) * step).toPrecision(10));
}

function drawTimeAxis(pen, view, canvas) {
  const [from, to] = view.window, scale = timeScale(view, canvas), bottom = canvas.clientHeight - MARGIN.bottom;
  const count = canvas.clientWidth / 90, isLong = view.is_timed && to - from > 300;
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  Object.assign(pen, { textAlign: "center", fillStyle: SOFT });
  for (const time of ticks(from, to, count, isLong ? [30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400] : [])) {
    if (!view.is_timed && time % 1) continue;
    stroke(pen, [[scale.to(time), MARGIN.top], [scale.to(time), bottom]], RULE, 1);
    const text = isLong ? `${Math.floor(time / 3600)}:${two((time / 60) % 60)}:${two(time % 60)}` : view.is_timed ? `${time} s` : `frame ${time}`;
    pen.fillText(text, scale.to(time), bottom + 15);
  }
}

function clipToPlot(pen, canvas) {
  pen.beginPath();
  pen.rect(MARGIN.left, 0, canvas.clientWidth - MARGIN.left - MARGIN.right, canvas.clientHeight);
  pen.clip();
}

// A few tracks get a lane each. More share lanes, so the height follows the crowd, not the video's length.
function packLanes(view, height = 420) {
  const lane = new Map(), freeAt = [], { start_time } = view.tracks;
  const spacing = view.visible.length <= 24 ? Infinity : (view.window[1] - view.window[0]) / 400;
  for (const track of view.visible.toSorted((a, b) => start_time[a] - start_time[b])) {
    const free = freeAt.findIndex((time) => time < start_time[track]);
    lane.set(track, free < 0 ? freeAt.length : free);
    freeAt[lane.get(track)] = endOf(view, track) + spacing;
  }
  return { lane, count: freeAt.length, pitch: Math.min(15, height / Math.max(freeAt.length, 1)) };
}

function drawTimeline(view, canvas) {
  const { lane, count, pitch } = view.lanes, height = pitch > 4 ? pitch - 2 : pitch;
  canvas.style.height = `${Math.max(count * pitch, 30) + MARGIN.top + MARGIN.bottom}px`;
  const pen = blank(canvas), scale = timeScale(view, canvas);
  const bar = (track, from, to) => {
    const left = Math.max(scale.to(from), MARGIN.left);
    return [left, MARGIN.top + lane.get(track) * pitch, Math.max(scale.to(to) - left, to < view.window[0] ? 0 : 1), height];
  };
  const wholeBar = (track) => bar(track, view.tracks.start_time[track], endOf(view, track));
  drawTimeAxis(pen, view, canvas);
  clipToPlot(pen, canvas);
  for (const track of view.visible) Object.assign(pen, { fillStyle: colourOf(view, track) }).fillRect(...wholeBar(track));
  pen.fillStyle = "#ffffffa8";
  view.gaps.track.forEach((track, k) => lane.has(track) && pen.fillRect(...bar(track, view.gaps.from[k], view.gaps.to[k])));
  Object.assign(pen, { fillStyle: INK, textAlign: "left", font: "10px system-ui, sans-serif" });
  for (const track of height >= 10 ? view.visible : []) {
    const [x, y, width] = wholeBar(track), id = view.tracks.track_id[track];
    if (width > pen.measureText(id).width + 6) pen.fillText(id, x + 3, y + height / 2 + 3.5);
  }
  if (lane.has(view.selected)) Object.assign(pen, { strokeStyle: INK, lineWidth: 2 }).strokeRect(...wholeBar(view.selected));
  Object.assign(pen, { fillStyle: ALARM, textAlign: "center" });
  for (const { time, to_track } of view.switches) {
    const track = view.trackById.get(to_track);
    if (lane.has(track)) pen.fillText("▼", scale.to(time), wholeBar(track)[1] + 3);
  }
  if (view.dragged) {
    const [from, to] = view.dragged.map(scale.to);
    Object.assign(pen, { fillStyle: "#2563eb30" }).fillRect(from, 0, to - from, canvas.clientHeight);
  }
}

function trackOnTimeline(view, canvas, x, y) {
  const scale = timeScale(view, canvas), lane = Math.floor((y - MARGIN.top) / view.lanes.pitch);
  const isHit = (track) => view.tracks.start_time[track] <= scale.from(x + 2) && endOf(view, track) >= scale.from(x - 2);
  return view.visible.find((track) => view.lanes.lane.get(track) === lane && isHit(track)) ?? null;
}

// A drag calls `zoom` with a window of time, and a click calls `choose` with a track or null, and the time.
function watchTimeline(view, canvas, { zoom, choose, hover = () => {} }) {
  const timeAt = (event) => timeScale(view, canvas).from(event.offsetX);
  const trackAt = (event) => trackOnTimeline(view, canvas, event.offsetX, event.offsetY);
  canvas.onpointerleave = () => hover(null);
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    view.dragged = [timeAt(event), timeAt(event)];
  };
  canvas.onpointermove = (event) => {
    if (!view.dragged) return hover(trackAt(event));
    view.dragged[1] = timeAt(event);
    drawTimeline(view, canvas);
  };
  canvas.onpointerup = (event) => {
    const [from, to] = (view.dragged ?? [0, 0]).toSorted((a, b) => a - b);
    view.dragged = null;
    if (to - from > (view.window[1] - view.window[0]) / 200) zoom([from, to]);
    else choose(trackAt(event), timeAt(event));
  };
}

function drawCounts(view, canvas) {
  const pen = blank(canvas), scale = timeScale(view, canvas), { time, series } = view.counts;
  const most = Math.max(1, ...(series[0]?.values ?? [])), bottom = canvas.clientHeight - MARGIN.bottom;
  const heightOf = (count) => bottom - (count / most) * (bottom - MARGIN.top);
  drawTimeAxis(pen, view, canvas);
  pen.textAlign = "right";
  for (const count of ticks(0, most, Math.min(most, 4))) {
    stroke(pen, [[MARGIN.left, heightOf(count)], [canvas.clientWidth - MARGIN.right, heightOf(count)]], RULE, 1);
    pen.fillText(count, MARGIN.left - 6, heightOf(count) + 4);
  }
  clipToPlot(pen, canvas);
  const edges = [...time, view.time_range[1]].map(scale.to);
  series.forEach(({ values }, rank) => {
    const steps = values.flatMap((count, bin) => [[edges[bin], heightOf(count)], [edges[bin + 1], heightOf(count)]]);
    stroke(pen, steps, PALETTE[rank + 1], 1.5);
    pen.lineTo(edges.at(-1), bottom);
    pen.lineTo(edges[0], bottom);
    if (rank === 0) Object.assign(pen, { fillStyle: "#2ea8ff20" }).fill();
  });
}
