// Talking to the server, and keeping what it has sent.

const query = new URLSearchParams({ key: new URLSearchParams(location.search).get("key") ?? "" });

async function request(path, options) {
  const response = await fetch(`/api/${path}?${query}`, options).catch(() => {
    throw new Error("The review has stopped. Run `crackkeras review` again: all that was saved is kept.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const get = async (path) => (await request(path)).json();
export const post = async (path, body = {}) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

export async function getSurvey() {
  const survey = await get("survey");
  query.set("version", survey.version);
  return survey;
}

// Keeps the latest answers. Each entry has a promise, `ready`, and then its `value`.
function keeping(most, load, drop = () => {}) {
  const entries = new Map();
  function find(name) {
    let entry = entries.get(name);
    entries.delete(name);
    if (!entry) {
      entry = { ready: load(name).then((value) => (entry.value = value)) };
      entry.ready.catch(() => entries.get(name) === entry && entries.delete(name));
    }
    entries.set(name, entry);
    if (entries.size > most) {
      const [oldest, old] = entries.entries().next().value;
      entries.delete(oldest);
      if (old.value) drop(old.value);
    }
    return entry;
  }
  return Object.assign(find, { forget: (name) => entries.delete(name), peek: (name) => entries.get(name)?.value });
}

export const picture = keeping(
  300,
  async (path) => createImageBitmap(await (await request(path)).blob()),
  (bitmap) => bitmap.close(),
);
export const photo = keeping(40, async (at) => ({ at, ...(await get(`photo/${at}`)) }));
