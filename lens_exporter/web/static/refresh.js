// Fetches the page again, and replaces only what has changed, so that the reader's place and choices stay.
const EVERY_MILLISECONDS = 3000;

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.hasChildNodes() || !old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, at) => (children[at] ? update(child, children[at]) : child.remove()));
  old.append(...children.slice(old.childNodes.length));
}

async function refresh() {
  const stale = document.getElementById("stale");
  if (!document.hidden && getSelection().isCollapsed) {
    try {
      // Without the credentials that the address may have, which fetch refuses.
      const reply = await fetch(location.origin + location.pathname + location.search, {
        signal: AbortSignal.timeout(5 * EVERY_MILLISECONDS),
      });
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      for (const part of [".summary", ".notices", ".sections", "#as-of"]) {
        update(document.querySelector(part), page.querySelector(part));
      }
      stale.hidden = true;
    } catch {
      stale.hidden = false;
    }
  }
  setTimeout(refresh, EVERY_MILLISECONDS);
}

setTimeout(refresh, EVERY_MILLISECONDS);
