/** A reply that says no, or the lack of any. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} code
   * @param {number} [status]
   */
  constructor(message, code, status) {
    super(message);
    this.code = code;
    this.signedOut = status === 401;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} init
 * @returns {Promise<any>}
 */
async function call(path, init) {
  const reply = await fetch(`/api/${path}`, init).catch(() => {
    throw new Refusal("The gateway did not answer. Check your connection, and try again.", "no_answer");
  });
  const body = await reply.json().catch(() => undefined);
  if (reply.ok && body) return body;
  const message = reply.status === 401 ? "Your session has ended." : body?.message ?? `The gateway answered ${reply.status}.`;
  throw new Refusal(message, body?.error ?? "", reply.status);
}

/**
 * @param {string} path
 * @param {Record<string, string>} [params]
 * @param {AbortSignal} [signal]
 */
export const get = (path, params, signal) => call(`${path}?${new URLSearchParams(params)}`, { signal });

/**
 * @param {string} path
 * @param {object} body
 */
export const post = (path, body) => call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
