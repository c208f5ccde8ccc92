// Each camera's state and live preview. A preview is asked for only while it is on the screen.

import { call, poll, session } from "./api.js";
import { empty, h, heading, sentence, setChildren, setText, verdict, when } from "./dom.js";

const MOST_SHOWN = 48;
const WITH_PICTURE = ["watching", "dark", "covered", "corrupt"];

function box(track, [width, height]) {
  const [words, tone] = verdict(track);
  const [x, y, across, down] = track.box;
  const node = h(`div.box.${tone}`, h("span", { dir: "auto" }, tone === "plain" ? track.reason : words));
  node.classList.toggle("right", x + across / 2 > 0.6 * width);
  node.classList.toggle("top", y < 0.12 * height);
  const share = (length, whole) => `${100 * length / whole}%`;
  Object.assign(node.style, {
    left: share(x, width), top: share(y, height), width: share(across, width), height: share(down, height),
  });
  return node;
}

function cameraCard(name, signal) {
  const frame = h("img.frame", { alt: `Live view of ${name}` });
  const occluders = h("img.occluders", { alt: "Learned occluders", hidden: true });
  const [boxes, notice, state, reason, facts] = ["div", "p", "span", "p.reason", "p.note"].map(tag => h(tag));
  const view = h("div.view", { hidden: true }, frame, occluders, boxes);
  const node = h("article.card.camera", h("div.screen", view, notice),
    h("div.body", h("div.title", h("h2", { dir: "auto" }, name), state), reason, facts));
  let live = false;

  poll(signal, 150, async () => {
    const { top, bottom } = node.getBoundingClientRect();
    if (!live || !node.isConnected || bottom < 0 || top > innerHeight) return;
    const sight = await call("scene", { query: { camera: name, frame: true }, signal }).catch(error => {
      view.classList.add("stale");
      throw error;
    });
    frame.src = sight.frame;
    if (sight.occluders) occluders.src = sight.occluders;
    occluders.hidden = !sight.occluders;
    view.style.setProperty("--shape", sight.size[0] / sight.size[1]);
    boxes.replaceChildren(...sight.tracks.map(track => box(track, sight.size)));
    view.hidden = !live;
    view.classList.remove("stale");
  });

  function update(camera) {
    const up = camera.state === "watching";
    live = WITH_PICTURE.includes(camera.state);
    view.hidden ||= !live;
    setText(notice, live || camera.state === "starting" ? "Waiting for a picture…" : "No picture");
    setText(state, up && camera.overloaded ? "Overloaded" : sentence(camera.state.replace("_", " ")));
    state.className = `pill ${up ? (camera.overloaded ? "warn" : "good") : camera.state === "starting" ? "plain" : "bad"}`;
    setText(reason, !up ? camera.reason : camera.overloaded ? "Short of CPU: some frames are not analysed." : "");
    const rate = up && camera.frame_rate > 0 && `${Math.round(camera.frame_rate)} fps`;
    const parts = [camera.address, camera.size?.join("×"), rate, camera.machine && `on ${camera.machine}`];
    setText(facts, [...parts, `since ${when(camera.since)}`].filter(Boolean).join(" · "));
  }
  return { node, update };
}

export function camerasPage(signal) {
  const cards = new Map();
  const grid = h("div.grid.cameras");
  const more = h("p.note");
  const search = h("input", { type: "search", placeholder: "Find a camera", ariaLabel: "Find a camera", oninput: draw });
  const none = empty("No cameras yet", "Start the daemon with ", h("code", "--camera door=rtsp://…"),
    ", or add one to its configuration.");

  function draw() {
    const { cameras } = session.status;
    const wanted = search.value.trim().normalize().toLowerCase();
    const found = cameras.filter(({ name }) => name.toLowerCase().includes(wanted));
    if (found.length > MOST_SHOWN) found.sort((a, b) => (a.state === "watching") - (b.state === "watching"));
    setChildren(grid, found.slice(0, MOST_SHOWN).map(camera => {
      if (!cards.has(camera.name)) cards.set(camera.name, cameraCard(camera.name, signal));
      cards.get(camera.name).update(camera);
      return cards.get(camera.name).node;
    }));
    setText(more, found.length > MOST_SHOWN ? `${MOST_SHOWN} of ${found.length}, faults first. Search for the rest.` : "");
    none.hidden = cameras.length > 0;
    search.hidden = cameras.length <= 6;
  }
  poll(signal, 500, draw);

  const key = Object.entries({ good: "named", warn: "unknown", plain: "not seen well", learned: "learned occluder" });
  const legend = h("p.legend", key.map(([tone, words]) => h(`span.${tone}`, words)));
  return [heading("Cameras", legend, search), none, grid, more];
}
