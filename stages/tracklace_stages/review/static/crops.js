// Tiles whose pixels arrive a few at a time. Each may cost the server a long seek, and the video must not wait behind them.
import { address } from "./store.js";

const AT_ONCE = 3; // of the six connections that a browser allows
const waiting = [];
let loading = 0;

export function cropTile(shown, caption, onclick) {
  const made = tile({ ...shown, url: null }, caption, onclick);
  if (shown.url) waiting.push([made, { ...shown, url: address(shown.url) }]);
  queueMicrotask(loadWaiting); // by when it is on the page
  return made;
}

async function loadWaiting() {
  if (loading === AT_ONCE) return;
  for (loading++; waiting.length; ) {
    const [made, shown] = waiting.shift(), image = new Image();
    if (!made.isConnected) continue;
    await new Promise((done) => Object.assign(image, { onload: done, onerror: done, src: shown.url }));
    if (image.naturalWidth) made.firstChild.replaceWith(thumbnail(shown));
  }
  loading--;
}
