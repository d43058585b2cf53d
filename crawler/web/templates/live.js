// Keeps the overview current, by fetching it again and replacing the parts that have changed.
// A page that was loaded while the database was down has no figures, and loads itself again once it can.
const EVERY_MS = 5000;
const GIVE_UP_MS = 20000;

async function update() {
  // Without any user and password of the address, which fetch() refuses.
  const answer = await fetch(location.origin + location.pathname + location.search, {
    headers: { "X-Requested-With": "fetch" },
    signal: AbortSignal.timeout(GIVE_UP_MS),
  });
  if (answer.status === 401 || answer.status === 403) return showOnly("signed-out");
  const page = await answer.text();
  // Without the head, whose <style> has another nonce and would be reported as a violation.
  const fresh = new DOMParser().parseFromString(page.slice(page.indexOf("<body>")), "text/html");
  const [notices, figures] = ["notices", "figures"].map((id) => fresh.getElementById(id));
  const shown = document.getElementById("figures");
  if (!shown && answer.status < 500) return location.reload();
  if (!notices) return showOnly("unreachable");
  replace("notices", notices);
  if (!shown) return;
  shown.hidden = !figures;
  // Numbers can wait while someone copies them. A change of health cannot.
  if (figures && (figures.dataset.health !== shown.dataset.health || !isInUse(shown))) {
    shown.dataset.health = figures.dataset.health;
    replace("figures", figures);
  }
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

// Shows a <template>'s notice, and hides the figures, which may no longer be true.
function showOnly(template) {
  replace("notices", document.getElementById(template).content.cloneNode(true).firstElementChild);
  document.getElementById("figures")?.setAttribute("hidden", "");
}

async function keepUp() {
  try {
    if (!document.hidden) await update();
  } catch {
    showOnly("unreachable");
  }
  setTimeout(keepUp, EVERY_MS);
}

setTimeout(keepUp, EVERY_MS);
