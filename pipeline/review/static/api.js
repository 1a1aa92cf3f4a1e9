// Talking to the server.

export async function get(path) {
  return answer(await fetch(path));
}

export async function post(path, body = {}) {
  const isFile = body instanceof Blob;
  const headers = {
    "X-Review-Token": document.body.dataset.token,
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
  };
  return answer(await fetch(path, { method: "POST", headers, body: isFile ? body : JSON.stringify(body) }));
}

async function answer(response) {
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(content.error);
  return content;
}
