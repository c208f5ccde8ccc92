// Talking to the daemon. The token lives for as long as the tab, and is never a cookie, so no other page can send it.

export const session = {
  status: null,
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
  get admin() { return this.status?.role === "admin"; },
};

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, { method = "GET", query = {}, json, body, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map(one => [key, one]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  const headers = { Authorization: `Bearer ${encodeURIComponent(session.token)}` };
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  const response = await fetch(`api/${path}?${search}`, { method, headers, body, signal }).catch(error => {
    throw signal?.aborted ? error : new ApiError("the daemon does not answer", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail?.[0]?.msg ?? detail ?? `the daemon answered ${response.status}`, response.status);
}

export const call = async (path, options) => (await request(path, options)).json();

/** Run `step` every `ms`, one at a time and only while the tab is shown, until `signal` aborts. */
export async function poll(signal, ms, step) {
  while (!signal.aborted) {
    let pause = ms;
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (!(error instanceof ApiError) && !signal.aborted) reportError(error);
      pause = Math.max(ms, 1000); // the status line tells of a daemon that is away
    }
    await new Promise(resolve => setTimeout(resolve, pause));
  }
}
