// Drawing lines, zones, the arena and reference points, and the counts that follow.
import { draw, goTo, scale } from "./player.js";
import { byId, change, latestOnly, on, view } from "./store.js";

const TOOLS = {
  lines: { noun: "Line", least: 2, most: 2, hint: "Name the line, then click its two ends on the picture." },
  zones: { noun: "Zone", least: 3, hint: "Click the zone's corners in order, then save." },
  arena: { noun: "Arena", least: 3, hint: "Click the arena's corners in order, then save. Boxes whose centres lie outside are left out." },
  reference_points: { noun: "Reference points", least: 4, most: 4, hint: "Click four spots on flat ground, and give each one's place in metres." },
};
const form = byId("sketch"), nameField = byId("shape-name"), fetchCounts = latestOnly();
let tool = null;

export const isDrawing = () => tool !== null;
const isNamed = (kind) => kind === "lines" || kind === "zones";

export function choose(chosen) {
  [tool, view.sketch, form.hidden, nameField.parentElement.hidden] = [chosen, [], !chosen, !isNamed(chosen)];
  for (const button of byId("tools").children) button.ariaPressed = button.dataset.tool === tool;
  byId("metres").replaceChildren();
  if (tool) {
    const taken = new Set([...Object.keys(view.shapes.lines), ...Object.keys(view.shapes.zones)]);
    nameField.value = nameField.placeholder = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"].find((name) => !taken.has(name)) ?? crypto.randomUUID().slice(0, 4);
    form.querySelector(".hint").textContent = TOOLS[tool].hint;
    form.querySelector(".primary").disabled = true;
    if (view.shapes_frame !== null && tool !== "arena") goTo(view.shapes_frame);
  }
  draw();
}

export function addPoint({ offsetX, offsetY }) {
  const { least, most } = TOOLS[tool], decimals = Math.max(0, Math.ceil(Math.log10(1000 / view.picture[2])));
  if (view.sketch.length === most) return;
  view.sketch.push(scale().from(offsetX, offsetY).map((value) => +value.toFixed(decimals)));
  form.querySelector(".primary").disabled = view.sketch.length < least;
  if (tool === "reference_points") {
    const fields = ["x", "y"].map((axis) => element("input", "", { type: "number", step: "any", required: true, placeholder: `${axis}, m` }));
    byId("metres").appendChild(element("label", `Point ${view.sketch.length} `)).append(fields[0], " ", fields[1]);
  }
  draw();
  if (tool === "lines" && view.sketch.length === most) form.requestSubmit();
}

export function removePoint() {
  view.sketch.pop();
  byId("metres").lastChild?.remove();
  form.querySelector(".primary").disabled = view.sketch.length < TOOLS[tool].least;
  draw();
}

function sketched() {
  if (isNamed(tool)) return { ...view.drawing[tool], [nameField.value.trim() || nameField.placeholder]: view.sketch };
  if (tool === "arena") return view.sketch;
  const metres = (k) => [...byId("metres").children[k].children].map((field) => field.valueAsNumber);
  return view.sketch.map((pixel, k) => ({ pixel, metres: metres(k) }));
}

const save = (kind, value) => change("drawing", { ...view.drawing, [kind]: value });

// Without `remove`, the shape comes from the settings.
function listed(text, remove) {
  const item = element("li");
  item.append(element("span", text), remove ? element("button", "Remove", { onclick: remove }) : element("small", "from the settings"));
  return item;
}

function listShapes() {
  const { shapes, drawing } = view, items = [];
  for (const kind of ["lines", "zones"])
    for (const name of Object.keys(shapes[kind])) {
      const rest = Object.fromEntries(Object.entries(drawing[kind]).filter(([other]) => other !== name));
      items.push(listed(`${name} (${TOOLS[kind].noun.toLowerCase()})`, Object.hasOwn(drawing[kind], name) && (() => save(kind, rest))));
    }
  if (shapes.arena) items.push(listed("Arena", () => save("arena", null)));
  if (shapes.reference_points.length)
    items.push(listed("Reference points", drawing.reference_points.length && (() => save("reference_points", []))));
  byId("drawn").replaceChildren(...items);
}

async function showCounts() {
  try {
    const reply = await fetchCounts("counts");
    // These are the report's own cards, in which the server has escaped all text.
    for (const id of reply ? ["totals", "breakdown"] : []) byId(id).innerHTML = reply[0][id];
  } catch (error) {
    byId("totals").replaceChildren(element("p", error.message, { className: "note" }));
    byId("breakdown").replaceChildren();
  }
}

byId("tools").onclick = ({ target }) => target.dataset.tool && choose(target.dataset.tool === tool ? null : target.dataset.tool);
form.onreset = () => choose(null);
form.onsubmit = async (event) => {
  event.preventDefault();
  if (await save(tool, sketched())) choose(null);
  else if (tool === "lines") choose(tool);
};
on("state", () => {
  listShapes();
  showCounts();
});
