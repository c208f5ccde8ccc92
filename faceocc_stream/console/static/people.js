// The gallery: adding photos, and renaming, pruning and forgetting people.

import { call, request, session } from "./api.js";
import { ask, count, empty, field, h, heading, picture, sentence, setText, toast } from "./dom.js";
import { nameBox } from "./names.js";

const PAGE = 24;
const MOST_PHOTOS = 11;
const CLUTTER = /^(\.|thumbs\.db$|desktop\.ini$)/i;

function acceptDrops(node, take) {
  node.ondragover = () => node.classList.add("over");
  node.ondragleave = () => node.classList.remove("over");
  node.ondrop = event => {
    node.classList.remove("over");
    take([...event.dataTransfer.files]);
  };
}

function fileChooser(selector, label, take, ...content) {
  const onchange = () => {
    take([...input.files]);
    input.value = "";
  };
  const input = h("input.unseen", { type: "file", multiple: true, ariaLabel: label, onchange });
  return h(selector, input, content);
}

/** Sends files one by one, and lists in `results` what became of each. */
function uploader(results, changed) {
  let queue = Promise.resolve();
  async function send(file, name, row, force) {
    const show = (tone, words, ...rest) => row.replaceChildren(
      h(`span.pill.${tone}`, words), h("span.what", h("b", file.name), " for ", h("bdi", name)), ...rest.filter(Boolean));
    show("plain", "Checking…");
    await (queue = queue.then(async () => {
      try {
        const limit = session.status.max_upload_bytes;
        if (file.size > limit) throw new Error(`it is over the limit of ${limit / 1e6} MB`);
        await file.slice(0, 1).arrayBuffer().catch(() => { throw new Error("it cannot be read: is it a folder?"); });
        const result = await call("photos", { method: "POST", query: { name, force }, body: file });
        if (result.status === "refused") throw Object.assign(new Error(result.reason), result);
        if (result.status === "unchanged") return show("plain", "Already in");
        show("good", "Added", result.photos > 1 && h("span.why", `${result.photos} frames`));
        await changed();
      } catch (error) {
        const anyway = error.forcible && h("button", { onclick: () => send(file, name, row, true) }, "Enrol anyway");
        show("bad", "Refused", h("span.why", sentence(error.message)), anyway);
      }
    }));
  }
  return (name, files) => {
    const rows = files.filter(file => !CLUTTER.test(file.name)).map(file => {
      const row = h("li");
      send(file, name, row, false);
      return row;
    });
    results.prepend(...rows);
    rows[0]?.scrollIntoView({ block: "nearest" });
  };
}

function addForm(upload, results) {
  const [name, names] = nameBox({ placeholder: "New, or already enrolled" });
  function take(files) {
    const typed = name.value.trim();
    if (!files.length) return;
    name.value = ""; // or the next person's photos could land under this name
    if (typed) return upload(typed, files);
    const [late, lateNames] = nameBox({ required: true });
    const body = [field("Name", late), lateNames];
    ask({ title: `Who is in ${count(files.length, "file")}?`, body, action: "Enrol", act: () => upload(late.value, files) });
  }
  const zone = fileChooser("label.drop", "Photos or video", take,
    h("strong", "Drop photos here, or choose them"), h("span.note", "Two to five, or a short video, with the whole face showing"));
  acceptDrops(zone, take);
  return h("section.card.add", h("h2", "Add a person or photos"), h("div.row", field("Name", name), names, zone), results);
}

function personCard(person, upload, changed) {
  const path = `people/${person.person_id}`;
  const change = async (...what) => {
    await request(...what);
    await changed();
  };
  const rename = () => {
    const name = h("input", { type: "text", dir: "auto", required: true, maxLength: 200, value: person.name });
    ask({ title: "Rename", body: field("Name", name), action: "Rename",
      act: () => change(path, { method: "PATCH", json: { name: name.value } }) });
  };
  const forget = () => ask({
    title: ["Forget ", h("bdi", person.name), "?"], action: "Forget", danger: true,
    body: h("p", "This erases their photos and snapshots, and takes their name out of past events. It cannot be undone, even from a backup."),
    act: () => change(path, { method: "DELETE" }).then(() => toast(`Forgot ${person.name}.`)),
  });
  const remove = id => ask({
    title: "Remove this photo?", action: "Remove", danger: true,
    body: Object.assign(picture(`photos/${id}`, "The photo to remove"), { className: "portrait" }),
    act: () => change(`${path}/photos/${id}`, { method: "DELETE" }),
  });
  const photo = id => h("div.photo", picture(`photos/${id}`, `A photo of ${person.name}`),
    session.admin && person.photos.length > 1 && h("button", { ariaLabel: "Remove photo", onclick: () => remove(id) }, "×"));

  const rest = person.photos.slice(MOST_PHOTOS);
  const showRest = rest.length > 0 && h("button.photo", { onclick: () => showRest.replaceWith(...rest.map(photo)) }, `+${rest.length}`);
  const take = files => upload(person.name, files);
  const enrolled = new Date(person.enrolled).toLocaleDateString([], { dateStyle: "medium" });
  const node = h("article.card.person",
    h("h2", h("bdi", person.name)),
    h("p.note", `${count(person.photos.length, "photo")} · enrolled ${enrolled}`),
    h("div.photos", person.photos.slice(0, MOST_PHOTOS).map(photo), showRest),
    session.admin && h("div.buttons", fileChooser("label.button", "Add photos", take, "Add photos"),
      h("button", { onclick: rename }, "Rename"), h("button.quiet.bad", { onclick: forget }, "Forget")));
  if (session.admin) acceptDrops(node, take);
  return node;
}

export function peoplePage(signal) {
  const [grid, results, total, problem] = [h("div.grid.people"), h("ul.results", { ariaLive: "polite" }), h("span.note"), h("p.error")];
  const none = empty("Nobody is enrolled yet", "Add someone above, from a track, or with ", h("code", "faceocc enroll"), ".");
  const search = h("input", { type: "search", placeholder: "Find a person", ariaLabel: "Find a person", oninput: () => load(PAGE) });
  const more = h("button.more", { hidden: true, onclick: () => load(shown + PAGE) }, "Show more");
  const upload = uploader(results, load);
  let [shown, latest, cards] = [PAGE, 0, new Map()];
  none.hidden = true;

  async function load(limit = shown) {
    const turn = ++latest;
    try {
      const found = await call("people", { query: { search: search.value, limit }, signal });
      if (turn !== latest) return;
      const keyed = found.people.map(person => [JSON.stringify(person), person]);
      cards = new Map(keyed.map(([key, person]) => [key, cards.get(key) ?? personCard(person, upload, load)]));
      grid.replaceChildren(...cards.values());
      shown = limit;
      more.hidden = found.total <= limit;
      none.hidden = found.total > 0 || search.value !== "";
      setText(total, count(found.total, "person", "people"));
      setText(problem, "");
    } catch (error) {
      setText(problem, sentence(error.message));
    }
  }
  load();
  return [heading("People", total, search), session.admin && addForm(upload, results), problem, none, grid, more];
}
