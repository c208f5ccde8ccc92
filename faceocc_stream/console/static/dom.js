// Building the page. Strings only ever become text nodes, so no name can be taken for markup.

import { request } from "./api.js";

/** `h("p.note", {title: "..."}, "text", node)`: the properties are optional, and empty children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** These two leave the page alone where nothing changed, which keeps a selection and a click in progress. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setChildren(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index]));
}

export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = share => `${Math.round(100 * share)}%`;
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const field = (label, control) => h("label.field", h("span", label), control);
export const empty = (title, ...hint) => h("div.empty", h("strong", title), h("p", hint));
export const heading = (title, ...tools) => h("div.heading", h("h1", title), h("div.tools", tools));

export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}

/** An image from the API. It is fetched here because an <img> cannot send the token. */
export function picture(path, alt) {
  const image = h("img", { alt, onload: () => URL.revokeObjectURL(image.src) });
  request(path).then(async response => { image.src = URL.createObjectURL(await response.blob()); }, () => {});
  return image;
}

/** A modal form. It closes once `act` resolves, and shows the message if that throws. */
export function ask({ title, body, action, danger, act }) {
  const problem = h("p.error", { role: "alert" });
  const submit = h(danger ? "button.danger" : "button.primary", action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const onsubmit = async event => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
    submit.disabled = false;
  };
  const form = h("form", { onsubmit }, h("h2", title), body, problem, h("div.buttons", cancel, submit));
  const dialog = h("dialog", { onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

export function toast(text) {
  const note = h("div.toast", { role: "status" }, text);
  document.body.append(note);
  setTimeout(() => note.remove(), 4000);
}

export function cameraChoice(cameras, onchange) {
  const options = cameras.map(({ name }) => h("option", { value: name }, name));
  return h("select", { onchange }, h("option", { value: "" }, "All cameras"), options);
}

/** How a track's outcome is shown: its words, and the class of its colour. */
export function verdict({ outcome, person }) {
  if (outcome === "recognized") return [person, "good"];
  return outcome === "unknown" ? ["Unknown", "warn"] : ["Not seen well", "plain"];
}
