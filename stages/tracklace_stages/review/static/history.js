// The answers so far, the latest first.
import { goTo } from "./player.js";
import { byId, change, on, placeOf, showMessage, view } from "./store.js";

function listed(entry) {
  const { text, frame, problem } = view.history[entry], item = element("li");
  item.append(
    element("button", `${entry + 1}. ${text}${problem ? " (not applied)" : ""}`, { className: "link", onclick: () => goTo(placeOf(view.numbers, frame)) }),
    element("button", "Undo", { onclick: () => change("undo", { entry }) }),
  );
  return item;
}

on("state", () => {
  const entries = [...view.history.keys()].reverse();
  byId("history").replaceChildren(...entries.map(listed));
  byId("latest").replaceChildren(...entries.slice(0, 1).map(listed));
  byId("no-answer").hidden = entries.length > 0;
  byId("answer-count").textContent = `(${entries.length})`;
  const unmet = entries.filter((entry) => view.history[entry].problem);
  if (unmet.length) showMessage({ message: `The results wait for these answers to be undone. ${view.history[unmet[0]].problem}`, entries: unmet });
});
