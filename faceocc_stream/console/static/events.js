// The journal, newest first, with new events arriving at the top.

import { call, poll, request, session } from "./api.js";
import { cameraChoice, count, empty, field, h, heading, percent, picture, sentence, setText, when } from "./dom.js";
import { nameBox } from "./names.js";

const PAGE = 50;
const KINDS = {
  "Main events": ["identity.recognized", "identity.unknown", "identity.retracted", "camera.up", "camera.down"],
  "Names only": ["identity.recognized"],
  "Ended tracks": ["track.ended"],
  "Cameras only": ["camera.up", "camera.down"],
  "Everything": [],
};
const LOOKS = {
  "identity.recognized": ["good", "Named"],
  "identity.unknown": ["warn", "Unknown"],
  "identity.retracted": ["bad", "Retracted"],
  "track.started": ["plain", "Started"],
  "track.ended": ["plain", "Ended"],
  "camera.up": ["accent", "Camera up"],
  "camera.down": ["bad", "Camera down"],
};

function details(event) {
  if (event.score === undefined) return event.reason ?? sentence(event.outcome?.replaceAll("_", " ") ?? "");
  const seen = `${percent(event.coverage)} seen in ${count(event.frames, "frame")}`;
  return [`Score ${event.score.toFixed(2)}`, seen, event.repeat && "repeat"].filter(Boolean).join(" · ");
}

function row({ event, place, snapshot }) {
  const [tone, words] = LOOKS[event.type];
  const person = event.person === "" ? h("i.note", "forgotten") : h("bdi", event.person);
  const pictured = snapshot && event.type.startsWith("identity.");
  return h("tr", { place },
    h("td.time", h("time", { dateTime: event.time }, when(event.time))),
    h("td.kind", h(`span.pill.${tone}`, words)),
    h("td.who", person),
    h("td.where", h("bdi", event.camera)),
    h("td.details", h("span", details(event)), pictured && picture(`snapshots/${event.track}`, "Snapshot")));
}

export function eventsPage(signal) {
  const [person, names] = nameBox({ placeholder: "Anyone", onchange: restart });
  const camera = cameraChoice(session.status.cameras, restart);
  const kind = h("select", { onchange: restart }, Object.keys(KINDS).map(words => h("option", words)));
  const [since, until] = [0, 1].map(() => h("input", { type: "datetime-local", onchange: restart }));
  const [rows, problem] = [h("tbody"), h("p.error", { role: "alert" })];
  const titles = ["Time", "Event", "Person", "Camera", "Details"].map(title => h("th", title));
  const table = h("table.card", { hidden: true }, h("thead", h("tr", titles)), rows);
  const none = Object.assign(empty("No events", "None matches yet. New ones appear here as they happen."), { hidden: true });
  const more = h("button.more", { hidden: true, onclick: () => load({ before: rows.lastChild.place }) }, "Show older");
  let [queue, room] = [Promise.resolve(), PAGE];

  function filters() {
    const instant = input => input.value && new Date(input.value).toISOString();
    const type = KINDS[kind.value];
    return { person: person.value.trim(), camera: camera.value, type, since: instant(since), until: instant(until) };
  }
  let chosen = filters();

  // One at a time, so that an answer always meets the rows that it was asked for.
  const load = ({ before, afresh } = {}) => queue = queue.then(async () => {
    const after = before || afresh ? undefined : rows.firstChild?.place;
    try {
      const found = await call("events", { query: { ...chosen, before, after, limit: PAGE }, signal });
      const full = found.length === PAGE;
      if (before) {
        room += PAGE;
        rows.append(...found.filter(({ place }) => place < rows.lastChild?.place).map(row));
      } else if (after && !full) {
        rows.prepend(...found.map(row));
      } else {
        room = PAGE;
        rows.replaceChildren(...found.map(row));
      }
      if (!after || full) more.hidden = !full;
      for (; rows.children.length > room; more.hidden = false) rows.lastChild.remove();
      setText(problem, "");
    } catch (error) {
      if (afresh) [more.hidden, rows.textContent] = [true, ""];
      setText(problem, sentence(error.message));
    }
    table.hidden = !rows.firstChild;
    none.hidden = !table.hidden || problem.textContent !== "";
  });

  function restart() {
    if (JSON.stringify(filters()) === JSON.stringify(chosen)) return;
    chosen = filters();
    load({ afresh: true });
  }

  async function download() {
    try {
      const href = URL.createObjectURL(await (await request("events.csv", { query: filters() })).blob());
      h("a", { href, download: "events.csv" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      setText(problem, sentence(error.message));
    }
  }

  poll(signal, 1000, load);
  const form = h("div.filters", field("Person", person), names, field("Camera", camera), field("Show", kind),
    field("From", since), field("Until", until));
  return [heading("Events", h("button", { onclick: download }, "Export CSV")), form, problem, none, table, more];
}
