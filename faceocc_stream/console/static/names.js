// A box for a person's name, which suggests those already enrolled.

import { call } from "./api.js";
import { h } from "./dom.js";

let made = 0;

export function nameBox(properties = {}) {
  const list = h("datalist", { id: `names-${made++}` });
  const input = h("input", { type: "text", dir: "auto", autocomplete: "off", maxLength: 200, ...properties });
  const suggest = async () => {
    const { people } = await call("people", { query: { search: input.value, limit: 20 } }).catch(() => ({ people: [] }));
    list.replaceChildren(...people.map(({ name }) => h("option", { value: name })));
  };
  let timer;
  input.setAttribute("list", list.id);
  input.addEventListener("focus", suggest);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, 200);
  });
  return [input, list];
}
