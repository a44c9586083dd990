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
  const origin = form.closest("details.reading")?.firstElementChild.id || event.submitter.id || one("input[id]", form)?.id;
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!one("#main", page) || one("#trouble", page)) return say(one("#trouble", page)?.textContent ?? "The board could not do that.", true);
    for (const { id } of all("details[id][open]")) page.getElementById(id)?.setAttribute("open", "");
    for (const part of ["#top", "#main"]) one(part).replaceWith(one(part, page));
    say(one("#said", page).textContent, !response.ok);
    history.replaceState(null, "", form.action);
    const doubted = form.matches(".doubted") && response.ok ? (one(".doubted [data-stop], .reading.open") ?? one("#next")) : null;
    (doubted ?? document.getElementById(origin) ?? document.getElementById(following) ?? one(".reading.open") ?? one("#next"))?.focus();
  } catch {
    say("The board did not answer. Check that it is running, then reload to see what was stored.", true);
  } finally {
    busy = false;
  }
});

// The second click of a double click would land on whatever has taken the first one's place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  const values = event.target.closest("mark")?.dataset.values;
  if (values) one(`#v${values.split(" ")[0]}`)?.focus();
});

// A value in hand shows where it was found.
document.addEventListener("focusin", ({ target }) => {
  const number = target.closest(".value")?.dataset.value;
  for (const mark of all("mark[data-values]")) mark.classList.toggle("shown", mark.dataset.values.split(" ").includes(number));
  const [page, mark] = [one("#text"), one("mark.shown")];
  if (mark) page.scrollTop += mark.getBoundingClientRect().top - page.getBoundingClientRect().top - page.clientHeight / 2;
});

document.addEventListener("input", ({ target }) => {
  const form = target.closest(".value");
  if (form) one("button", form).textContent = target.value === target.defaultValue ? "Confirm" : "Save";
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && target.matches(".value input")) return one("button", target.form)?.focus();
  if (key === "Enter" && event.repeat) return event.preventDefault(); // held down, it must not confirm the next value too
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select, textarea")) return;
  const reading = target.closest(".reading");
  const holder = target.closest(".reading, .value");
  const shortcut = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") {
    const stops = all("[data-stop]").filter((stop) => stop.checkVisibility());
    const at = stops.findIndex((stop) => stop === target || (holder && stop.closest(".reading, .value") === holder));
    stops[at + (key === "j" ? 1 : -1)]?.focus();
  } else if (event.repeat) {
    return; // a key held down must not label the next passage too
  } else if (reading?.matches(".open, [open]") && /^[1-9]$/.test(key)) {
    all("button", reading)[key - 1]?.click();
  } else if (key === "Enter" && target.matches(".reading.open")) {
    const guess = one("button[aria-current]", reading);
    guess ? guess.click() : say("There is nothing to confirm. Choose by number.");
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
const first = one(".doubted [data-stop], .reading.open");
first?.focus({ preventScroll: !first.matches("input") });
