// Fetches the page again, and changes only what differs, so that the reader's place, focus and selected text stay.
const EVERY_MILLISECONDS = 3000;

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// Nodes are alike if one can be made into the other. A turn's card is known by its id, and a link by its address.
function areAlike(old, fresh) {
  const kindOf = (node) => [node.nodeName, node.id, node.getAttribute?.("href")].join(" ");
  return kindOf(old) === kindOf(fresh);
}

// Returns whether it could be brought up to date. What is selected is left as it is.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return true;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (isSelected(old)) return false;
    old.nodeValue = fresh.nodeValue;
    return true;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  return updateChildren(old, fresh);
}

function updateChildren(old, fresh) {
  const left = [...old.childNodes];
  let isCurrent = true;
  const drop = (nodes) => nodes.forEach((node) => (isSelected(node) ? (isCurrent = false) : node.remove()));
  for (const child of [...fresh.childNodes]) {
    // Only a node with an id is looked for further on, as the others are all much the same.
    const at = left.findIndex((node, place) => (child.id || place === 0) && areAlike(node, child));
    if (at < 0) {
      old.insertBefore(child, left[0] ?? null);
    } else {
      drop(left.splice(0, at));
      isCurrent = update(left.shift(), child) && isCurrent;
    }
  }
  drop(left);
  return isCurrent;
}

function show(page) {
  const focused = document.activeElement;
  const parts = [".summary", ".notices", ".sections", "#as-of"];
  const results = parts.map((part) => update(document.querySelector(part), page.querySelector(part)));
  document.getElementById("held").hidden = results.every(Boolean);
  if (!focused.isConnected) {
    // Its card has moved, and so was made anew.
    [...document.links].find((link) => link.href === focused.href)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const stale = document.getElementById("stale");
  if (!document.hidden) {
    try {
      // Without the credentials that the address may have, which fetch refuses.
      const reply = await fetch(location.origin + location.pathname + location.search, {
        signal: AbortSignal.timeout(5 * EVERY_MILLISECONDS),
      });
      if (!reply.ok) throw new Error(reply.statusText);
      show(new DOMParser().parseFromString(await reply.text(), "text/html"));
      stale.hidden = true;
    } catch {
      stale.hidden = false;
    }
  }
  setTimeout(refresh, EVERY_MILLISECONDS);
}

setTimeout(refresh, EVERY_MILLISECONDS);
