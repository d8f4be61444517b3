// The likeliest mistakes, one at a time: a line-up of boxes, or a track that may not be an object's.
import { cropTile } from "./crops.js";
import { draw, goTo } from "./player.js";
import { byId, change, latestOnly, on, view } from "./store.js";

const fetchQuestion = latestOnly();
let question = null, goesThere = false;

// Skipped boxes outlast a reload, but not the tab.
const skipped = () => JSON.parse(sessionStorage.getItem(`${location.pathname} ${view.name}`)) ?? [];
const setSkipped = (boxes) => sessionStorage.setItem(`${location.pathname} ${view.name}`, JSON.stringify(boxes));

export const goToNextQuestion = (goes) => (goesThere = goes);

function lookAt(shown) {
  view.marked = shown;
  view.lens = null;
  if (!shown.track) byId("dropped").checked = true;
  goTo(shown.index);
}

async function ask() {
  question = null;
  byId("question").classList.add("waiting");
  const reply = await fetchQuestion(`question?${new URLSearchParams(skipped().map((box) => ["skip", box]))}`);
  if (!reply) return;
  [question] = reply;
  byId("question").classList.remove("waiting");
  byId("question").hidden = !question;
  byId("no-question").textContent = question ? "" : "No likely mistake is left to ask about. You can still click any box to correct it.";
  byId("unskip").hidden = Boolean(question) || !skipped().length;
  view.marked = null;
  if (question) show(question);
  if (question && goesThere) lookAt(question.subject);
  goesThere = false;
  draw();
}

function show({ subject, options, strip }) {
  const [asked, how, yes] = options.length
    ? ["Which of these show the same object?", "Tick every picture of it, then confirm. Those on its track are ticked already. Click a frame number to see that moment.", "Confirm"]
    : subject.track
      ? ["Is this a real object?", "The tracker kept it, but has doubts.", "Yes, keep it"]
      : ["Is this a real object?", "The tracker dropped it, so it has no track.", "Yes, restore it"];
  [byId("asked").textContent, byId("how").textContent, byId("yes").textContent] = [asked, how, yes];
  const caption = `${subject.track ? `Track ${subject.track}` : "Dropped"}, frame ${subject.frame}`;
  byId("subject").replaceChildren(cropTile(subject, caption, () => lookAt(subject)));
  byId("options").replaceChildren(
    ...options.map((option, k) => optionTile(option, k + 1, option.track === subject.track)),
    ...strip.map((shown) => cropTile(shown, `frame ${shown.frame}`, () => lookAt(shown))),
  );
}

function optionTile(option, key, isTicked) {
  const toggle = (state) => () => (box.ariaChecked = box.ariaChecked === state ? "false" : state);
  const box = Object.assign(cropTile(option, "", toggle("true")), { role: "checkbox", ariaChecked: isTicked, ariaLabel: `Picture ${key}` });
  box.dataset.key = key;
  const whole = element("div", "", { className: "option" }), caption = element("div");
  caption.append(
    element("button", `frame ${option.frame}`, { className: "link", onclick: () => lookAt(option) }),
    element("button", "\u00a0?\u00a0", { className: "link", title: "I cannot tell", onclick: toggle("mixed") }),
  );
  whole.append(box, caption);
  return whole;
}

async function reply(kind) {
  if (!question) return;
  const { subject, options } = question, ticks = [...byId("options").querySelectorAll("[role=checkbox]")];
  const marked = (state) => options.filter((_, k) => ticks[k].ariaChecked === state).map(({ row }) => row);
  const isLineUp = kind === "line-up", boxes = [subject.row, ...(isLineUp ? marked("true") : [])];
  if (isLineUp && marked("mixed").length === options.length) return skip();
  if (isLineUp && marked("mixed").length) setSkipped([...skipped(), subject.row]); // or it would be asked again
  goesThere = true;
  if (!(await change("answer", { kind, boxes, others: isLineUp ? marked("false") : [] }))) goesThere = false;
}

function skip() {
  if (!question) return;
  setSkipped([...skipped(), question.subject.row]);
  goesThere = true;
  ask();
}

byId("yes").onclick = () => reply(question?.options.length ? "line-up" : "keep");
byId("no").onclick = () => reply("delete");
byId("skip").onclick = skip;
byId("unskip").onclick = () => {
  setSkipped([]);
  ask();
};
on("state", ask);
