import { query } from './route.js';

export const PAGE = 50;
const TIMEOUT_MS = 60000;

export class Fault extends Error {
  // The status is 0 if no answer came.
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(route, parameters = {}) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/v1/${route}${query(parameters)}`, { signal }).catch(() => {
    throw new Fault(0, 'Berth does not answer');
  });
  const body = await response.json().catch(() => null);
  if (!response.ok || !body) throw new Fault(response.status, body?.error ?? `unexpected answer ${response.status}`);
  return body;
}

// Every item of a list.
export async function all(route, parameters = {}) {
  const items = [];
  for (let offset = 0; offset !== null; ) {
    const page = await get(route, { ...parameters, offset, limit: 5000 });
    items.push(...page.items);
    offset = page.next;
  }
  return items;
}
