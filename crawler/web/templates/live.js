// Keeps the overview current, by fetching it again and replacing the parts that have changed.
const EVERY_MS = 5000;
const GIVE_UP_MS = 20000;

async function update() {
  // Without any user and password of the address, which fetch() refuses.
  const answer = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  const page = await answer.text();
  // Without the head, whose <style> has another nonce and would be reported as a violation.
  const fresh = new DOMParser().parseFromString(page.slice(page.indexOf("<body>")), "text/html");
  const [notices, figures] = ["notices", "figures"].map((id) => fresh.getElementById(id));
  if (!notices) throw new Error(`HTTP ${answer.status}`);
  replace("notices", notices);
  document.getElementById("figures").hidden = !figures;
  if (figures && !isInUse(document.getElementById("figures"))) replace("figures", figures);
}

function replace(id, fresh) {
  const shown = document.getElementById(id);
  if (shown.innerHTML === fresh.innerHTML) return;
  // On a phone, wide tables scroll sideways.
  const offsets = [...shown.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  shown.replaceChildren(...fresh.childNodes);
  shown.querySelectorAll(".scroll").forEach((table, index) => (table.scrollLeft = offsets[index] ?? 0));
}

function isInUse(part) {
  const selection = getSelection();
  return part.querySelector(":focus-visible") || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

async function keepUp() {
  try {
    if (!document.hidden) await update();
  } catch {
    replace("notices", document.getElementById("unreachable").content.cloneNode(true).firstElementChild);
    document.getElementById("figures").hidden = true;
  }
  setTimeout(keepUp, EVERY_MS);
}

setTimeout(keepUp, EVERY_MS);
