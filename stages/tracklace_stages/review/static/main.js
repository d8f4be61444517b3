// Start-up, the keyboard, the tabs and the status line.
import "./history.js";
import { boxAt, draw, goTo, step } from "./player.js";
import { goToNextQuestion } from "./questions.js";
import { pick } from "./selection.js";
import { addPoint, choose, isDrawing, removePoint } from "./shapes.js";
import { address, byId, isBusy, load, on, placeOf, request, showMessage, view } from "./store.js";
import { layOut } from "./timeline.js";

const STATUS_MILLISECONDS = 1500;
const BUTTON_KEYS = { " ": "play", h: "dropped", j: "same", d: "different", w: "swap", s: "split", delete: "delete", r: "keep", x: "no", n: "skip" };
const tabs = [...document.querySelectorAll("[role=tab]")], chooser = byId("sequence");

function showTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  if (isDrawing()) choose(null);
}

function press(button) {
  if (button?.checkVisibility()) button.click();
}

// An undo is for good, so the key takes back only an answer that is on show.
function undo() {
  if (isDrawing()) removePoint();
  else for (const list of ["latest", "history"]) press(byId(list).firstChild?.lastChild);
}

function keyAction({ key, shiftKey, ctrlKey, metaKey, altKey, repeat }) {
  const lower = key.toLowerCase(), end = (column, otherwise) => placeOf(view.numbers, view.tracks[column][view.selected] ?? otherwise);
  if (ctrlKey || metaKey || altKey) return lower === "z" && !altKey && !repeat && undo;
  if (key === "ArrowLeft" || key === "ArrowRight") return () => step((key === "ArrowLeft" ? -1 : 1) * (shiftKey ? 10 : 1));
  if (repeat) return null; // a held key must not answer questions unseen
  if (key === "Enter") return () => press(isDrawing() ? byId("sketch").querySelector(".primary") : byId("yes"));
  if (/^[1-9]$/.test(key)) return () => press(byId("options").querySelector(`[data-key="${key}"]`));
  if (key === "Home") return () => goTo(end("first_frame", -Infinity));
  if (key === "End") return () => goTo(end("last_frame", Infinity));
  if (key === "Escape") return () => (showMessage(null), isDrawing() ? choose(null) : pick(null));
  return Object.hasOwn(BUTTON_KEYS, lower) && (() => press(byId(BUTTON_KEYS[lower])));
}

onkeydown = (event) => {
  const { target, key } = event, isTyping = target.matches("select, input:not([type=range], [type=checkbox])");
  const isPressing = target.matches("button") && (key === "Enter" || key === " ");
  const action = view.name && !isTyping && !isPressing && keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
};
// A control that was used with the mouse gives the keys back to the page.
onclick = ({ target, detail }) => detail && target.closest("button")?.blur();
byId("speed").onchange = ({ target }) => target.blur();
byId("picture").onclick = (event) => (isDrawing() ? addPoint(event) : pick(boxAt(event)));
byId("message").lastChild.onclick = () => showMessage(null);
onunhandledrejection = ({ reason }) => showMessage(reason);
onresize = () => view.name && (draw(), layOut());
for (const tab of tabs) tab.onclick = () => showTab(tab);

async function showStatus() {
  const { name, version } = view, status = await request(address("status")).catch((error) => ({ error }));
  if (name !== view.name || version !== view.version || isBusy()) return;
  const [failure] = Object.values(status.failures ?? {}), { scores } = status;
  const progress = status.is_behind ? "Saved; updating tables and report…" : failure ? `Saved, but the results are behind: ${failure}` : "All saved";
  const scored = scores ? ` · HOTA ${scores.HOTA.toFixed(1)}, identity switches: ${scores.IDSW}` : "";
  byId("status").title = byId("status").textContent = status.error?.message ?? progress + scored;
  if (status.version && status.version !== version) await load(name); // by another tab or command
}

// Without the index of a frame, it opens at the first question.
async function open(name, index) {
  goToNextQuestion(index === undefined);
  const main = document.querySelector("main");
  byId("status").textContent = "Loading…";
  if (isDrawing()) choose(null);
  showMessage(null);
  try {
    main.hidden = false;
    await load(name, index);
    document.title = `${name} · tracklace review`;
    await showStatus();
  } catch (error) {
    [main.hidden, view.name, byId("status").textContent] = [true, null, ""];
    showMessage(error);
  }
}

let remembering;
on("frame", () => {
  clearTimeout(remembering); // browsers limit how often the address may change
  remembering = setTimeout(() => history.replaceState(null, "", `#${new URLSearchParams({ sequence: view.name, index: view.index })}`), 200);
});
on("changed", showStatus);

const { sequences, palette } = await request("folder"), place = new URLSearchParams(location.hash.slice(1));
globalThis.PALETTE = palette.map((rgb) => `rgb(${rgb})`);
chooser.append(...sequences.map((name) => new Option(name, name, false, name === place.get("sequence"))));
chooser.onchange = () => (chooser.blur(), open(chooser.value));
showTab(tabs[0]);
await open(chooser.value, place.has("index") ? Math.max(0, parseInt(place.get("index")) || 0) : undefined);
for (;;) {
  await new Promise((resume) => setTimeout(resume, STATUS_MILLISECONDS));
  if (view.name && !document.hidden) await showStatus().catch(showMessage);
}
