// Signing in, the status line, and choosing the page.

import { call, poll, session } from "./api.js";
import { camerasPage } from "./cameras.js";
import { count, field, h, sentence, setText } from "./dom.js";
import { eventsPage } from "./events.js";
import { peoplePage } from "./people.js";
import { tracksPage } from "./tracks.js";

const PAGES = { cameras: camerasPage, tracks: tracksPage, people: peoplePage, events: eventsPage };
const [main, nav, health, problems, signOut] =
  ["main", "nav", "#health", "#problems", "#sign-out"].map(selector => document.querySelector(selector));
let leaving = new AbortController();

function show(page) {
  leaving.abort();
  leaving = new AbortController();
  document.querySelectorAll("dialog").forEach(dialog => dialog.close());
  nav.hidden = health.hidden = signOut.hidden = !session.status;
  main.replaceChildren(...page(leaving.signal).filter(Boolean));
}

function signIn(message = "") {
  session.token = session.status = null;
  setText(problems, "");
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = event => {
    event.preventDefault();
    session.token = token.value.trim();
    route();
  };
  show(() => [h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p.note", "On the daemon's machine, ", h("code", "faceocc token"), " prints the token."),
    field("Token", token), h("p.error", { role: "alert" }, message), h("button.primary", "Sign in"))]);
  token.focus();
}

async function refresh() {
  const token = session.token;
  try {
    const status = await call("status");
    if (token !== session.token) return;
    const { cameras } = session.status = status;
    const up = cameras.filter(({ state }) => state === "watching").length;
    setText(health, `${up} of ${count(cameras.length, "camera")} up${session.admin ? "" : " · read-only"}`);
    health.className = `pill ${!up ? "bad" : up < cameras.length ? "warn" : "good"}`;
    setText(problems, status.problems.map(sentence).join("\n"));
  } catch (error) {
    if (token !== session.token) return;
    if (error.status === 401) return signIn("That token is wrong, or has been replaced.");
    setText(health, "No answer");
    health.className = "pill bad";
    setText(problems, `${sentence(error.message)}. What is shown may be out of date.`);
  }
}

async function route() {
  if (location.hash.startsWith("#token=")) {
    [session.token, session.status] = [location.hash.slice("#token=".length), null];
    history.replaceState(null, "", "#cameras");
  }
  if (!session.token) return signIn();
  if (!session.status) await refresh();
  if (!session.status) return;
  const name = Object.keys(PAGES).find(key => location.hash === `#${key}`) ?? "cameras";
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.title = `${sentence(name)} · faceocc`;
  show(PAGES[name]);
}

signOut.onclick = () => signIn();
addEventListener("hashchange", route);
for (const type of ["dragover", "drop"]) addEventListener(type, event => event.preventDefault()); // a near miss
await route();
poll(new AbortController().signal, 2000, () => session.token && (session.status ? refresh() : route()));
