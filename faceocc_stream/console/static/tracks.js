// Each face in view: what the newest frame shows, what has been stitched, and the verdict with its reason.

import { call, poll, session } from "./api.js";
import {
  ask, cameraChoice, count, empty, field, h, heading, percent, sentence, setChildren, setText, toast, verdict,
} from "./dom.js";
import { nameBox } from "./names.js";

const MOST_CAMERAS = 16;
const MOST_ENDED = 12;
const LINGER_MS = 45_000; // less than the daemon keeps a track for enrolling
const PICTURES = {
  patch: "The face in the newest frame",
  mask: "White where that frame shows face",
  canvas: "All frames stitched. Purple was never seen",
  recovery: "The canvas with its gaps filled",
};

function enrol(track) {
  const [name, names] = nameBox({ required: true, value: track.person ?? "" });
  const force = h("input", { type: "checkbox" });
  const forceRow = h("label.check", { hidden: true }, force, "Enrol anyway");
  ask({
    title: "Enrol from this track",
    action: "Enrol",
    body: [
      h("img.portrait", { src: track.pictures.recovery, alt: "The face to enrol" }),
      field("Name", name), names, forceRow,
      h("p.note", "Enrol only people who know of it, and who agree where the law requires."),
    ],
    async act() {
      const json = { name: name.value, force: force.checked };
      const result = await call(`tracks/${track.track}/enrol`, { method: "POST", json });
      forceRow.hidden = !result.forcible;
      if (result.status === "refused") throw new Error(result.reason);
      toast(result.status === "added" ? `Added a photo of ${result.name}.` : `${result.name} has this photo already.`);
    },
  });
}

function trackCard(camera) {
  const images = Object.keys(PICTURES).map(kind => h("img", { alt: kind }));
  const figures = images.map(image => h("figure", { title: PICTURES[image.alt] }, image, h("figcaption", sentence(image.alt))));
  const [title, reason, facts, meter] = [h("h2", { dir: "auto" }), h("p.reason"), h("p.note"), h("progress")];
  const state = h("span.pill");
  const button = session.admin && h("button", { onclick: () => enrol(card.track) }, "Enrol…");
  const card = {
    node: h("article.card.track", h("div.title", title, state), reason, h("div.faces", figures), meter,
      h("div.title", facts, button)),
    update(track) {
      Object.assign(card, { track, seen: Date.now() });
      const [words, tone] = verdict(track);
      for (const image of images) image.src = track.pictures[image.alt];
      card.node.className = `card track ${tone}`;
      setText(title, words);
      setText(reason, sentence(track.reason));
      setText(facts, `${camera} · ${percent(track.coverage)} seen in ${count(track.frames, "frame")}`);
      meter.value = track.coverage;
    },
    mark(live) {
      setText(state, live ? "In view" : "Gone");
      state.classList.toggle("accent", live);
    },
  };
  return card;
}

export function tracksPage(signal) {
  const cards = new Map();
  const grid = h("div.grid.tracks");
  const more = h("p.note");
  const none = empty("Nobody in view", "Faces appear here as a camera sees them, and go soon after they leave.");
  const choice = cameraChoice(session.status.cameras, () => cards.clear());
  choice.ariaLabel = "Camera";

  poll(signal, 200, async () => {
    const up = session.status.cameras.filter(({ name, state }) => state === "watching" && [name, ""].includes(choice.value));
    const live = new Set();
    await Promise.allSettled(up.slice(0, MOST_CAMERAS).map(async ({ name }) => {
      for (const track of (await call("scene", { query: { camera: name, faces: true }, signal })).tracks) {
        if (!cards.has(track.track)) cards.set(track.track, trackCard(name));
        cards.get(track.track).update(track);
        live.add(track.track);
      }
    }));
    let ended = 0;
    for (const [id, card] of [...cards].reverse()) {
      card.mark(live.has(id));
      if (!live.has(id) && (++ended > MOST_ENDED || Date.now() - card.seen > LINGER_MS)) cards.delete(id);
    }
    const aiming = matchMedia("(hover: hover)").matches && grid.querySelector("button:hover"); // hold still for a click
    if (!aiming) setChildren(grid, [...cards.values()].reverse().map(({ node }) => node));
    none.hidden = cards.size > 0;
    setText(more, up.length > MOST_CAMERAS ? `From the first ${MOST_CAMERAS} cameras. Choose one to see another.` : "");
  });
  return [heading("Tracks", choice), none, grid, more];
}
