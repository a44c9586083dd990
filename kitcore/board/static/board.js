// Every page works without this file. It adds the keys, and updates the verdict without losing your place.
"use strict";
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
let busy = false;

function say(text, refused) {
  one("#said").textContent = text;
  one("#said").className = refused ? "refused" : "";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (busy) return;
  busy = true;
  say("Working…");
  // By id, since the list is sorted again after each label.
  const following = all(".reading.open")[all(".reading.open").indexOf(form.closest(".reading")) + 1]?.id;
  const origin = form.closest("details.reading")?.firstElementChild.id || event.submitter.id;
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!one("#verdict", page)) return say(one("#trouble", page)?.textContent ?? "The board could not do that.", true);
    for (const { id } of all("details[id][open]")) page.getElementById(id)?.setAttribute("open", "");
    for (const part of ["#top", "#main"]) one(part).replaceWith(one(part, page));
    say(one("#said", page).textContent, !response.ok);
    history.replaceState(null, "", form.action);
    (document.getElementById(origin) ?? document.getElementById(following) ?? one(".reading.open") ?? one("#next"))?.focus();
  } catch {
    say("The board did not answer. Check that it is running, then reload to see what was stored.", true);
  } finally {
    busy = false;
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select, textarea")) return;
  const reading = target.closest(".reading");
  const shortcut = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") {
    const stops = all("[data-stop]").filter((stop) => stop.checkVisibility());
    const at = stops.findIndex((stop) => stop === target || (reading && stop.closest(".reading") === reading));
    stops[at + (key === "j" ? 1 : -1)]?.focus();
  } else if (event.repeat) {
    return; // a key held down must not label the next passage too
  } else if (reading?.matches(".open, [open]") && /^[1-9]$/.test(key)) {
    all("button", reading)[key - 1]?.click();
  } else if (key === "Enter" && target.matches(".reading.open")) {
    const guess = one("button[aria-current]", reading);
    guess ? guess.click() : say("There is no reading to confirm. Give a label by its number.");
  } else if (key === "Escape") {
    say("");
  } else if (shortcut) {
    shortcut.matches("input") ? shortcut.focus() : shortcut.click();
  } else {
    return;
  }
  event.preventDefault();
});

one("#said").addEventListener("click", () => say(""));
one(".reading.open")?.focus({ preventScroll: true });
