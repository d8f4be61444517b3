// What the page knows of the open sequence, and its talk with the server.

// The server's state of the sequence, as the report's plots read it, and what the user is looking at.
export const view = { name: null, index: 0, picks: [], marked: null, sketch: [], label: null, selected: null, dragged: null, switches: [] };
export const byId = (id) => document.getElementById(id);
export const address = (path) => `sequences/${encodeURIComponent(view.name)}/${path}`;

const events = new EventTarget();
export const on = (name, listener) => events.addEventListener(name, listener);
export const tell = (name) => events.dispatchEvent(new Event(name));

export async function request(url, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, options).catch(() => null);
  if (response?.ok) return response.json();
  if (!response || response.status === 403)
    throw new Error("tracklace review has stopped. Your answers are saved: start it again, and open the address that it prints.");
  const { error, entries } = await response.json().catch(() => ({ error: `The server failed (${response.status}); its terminal says why.` }));
  throw Object.assign(new Error(error), { entries, isOutdated: response.status === 409 });
}

// For what depends on the state: each call gives undefined if a later one has overtaken it.
export function latestOnly() {
  let calls = 0;
  return async (...paths) => {
    const call = ++calls, results = await Promise.allSettled(paths.map((path) => request(address(path))));
    if (call === calls) return Promise.all(results.map(({ value, reason }) => (reason ? Promise.reject(reason) : value)));
  };
}

function adopt(state) {
  Object.assign(view, state, { trackById: new Map(state.tracks.track_id.map((id, track) => [id, track])) });
  tell("state");
}

export async function load(name, index = 0) {
  const state = await request(`sequences/${encodeURIComponent(name)}/state`);
  if (name !== view.name) Object.assign(view, { window: null, lens: null, picks: [], marked: null, index });
  view.index = Math.min(view.index, state.numbers.length - 1);
  view.name = name;
  showMessage(null);
  adopt(state);
}

export const isBusy = () => document.body.classList.contains("busy");

// Send an answer, an undo or a drawing, one at a time. Gives whether it was applied.
export async function change(path, body) {
  if (isBusy()) return false;
  document.body.classList.add("busy");
  try {
    const state = await request(address(`${path}?version=${view.version}`), body);
    showMessage(null);
    adopt(state);
    return true;
  } catch (error) {
    if (error.isOutdated) await load(view.name);
    showMessage(error, () => change(path, body));
    return false;
  } finally {
    document.body.classList.remove("busy");
    tell("changed");
  }
}

// A contradiction lists the earlier answers that it involves; `retry` follows the undoing of one.
export function showMessage(error, retry) {
  const box = byId("message"), earlier = element("ul"), version = view.version;
  box.hidden = !error;
  for (const entry of error?.entries ?? []) {
    const onclick = async () => version === view.version && (await change("undo", { entry })) && retry?.();
    earlier.appendChild(element("li")).append(
      element("span", `${entry + 1}. ${view.history[entry].text}`),
      element("button", retry ? "Undo\u00a0this,\u00a0and\u00a0apply" : "Undo", { onclick }),
    );
  }
  box.firstChild.replaceChildren(element("p", error?.message), earlier);
}

// The place of the first of the increasing `values` that is at least `value`, or else the last.
export function placeOf(values, value) {
  let low = 0;
  for (let high = values.length - 1; low < high; ) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
