// Small comforts, each asked for by a data attribute. Every page works without them.
"use strict";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  box.hidden = false;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (box.hidden = true), 5000);
}

// A form asks first if it should, and a double click sends it once.
on("submit", "form[method=post]", (form, event) => {
  if (event.defaultPrevented) return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 3000);
});

on("change", "form[data-autosubmit] :is(select, [type=checkbox], [type=radio])", (field) =>
  field.form.requestSubmit(),
);

on("change", "[data-select-all]", (master) => {
  for (const box of document.getElementsByName(master.dataset.selectAll)) box.checked = master.checked;
});

on("click", "[data-copy]", async (button) => {
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!navigator.clipboard) return toast("Selected. Press Ctrl+C to copy.");
  await navigator.clipboard.writeText(source.textContent);
  toast("Copied.");
});

on("click", "[data-dialog]", (button) => document.getElementById(button.dataset.dialog).showModal());

on("click", "[data-unfold]", (button) => {
  const folds = [...document.querySelectorAll(`#${button.dataset.unfold} details.fold`)];
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
});

// The rows of a list in a form: see evalplatform/web/rows.py.
on("click", "[data-add-row]", (button) => {
  const list = button.closest(".field").querySelector(".entries");
  const id = Math.random().toString(36).slice(2);
  const blank = document.getElementById(button.dataset.addRow).innerHTML;
  list.insertAdjacentHTML("beforeend", blank.replaceAll(list.dataset.blank, id));
  closeMenus(null);
  list.lastElementChild.querySelector("textarea, input:not([type=hidden])")?.focus();
  list.dispatchEvent(new Event("change", { bubbles: true }));
});

on("click", "[data-remove-row]", (button) => {
  const list = button.closest(".entries");
  button.closest(".entry").remove();
  list.parentElement.querySelector(":scope > footer :is(button, summary)").focus();
  list.dispatchEvent(new Event("change", { bubbles: true }));
});

on("click", "[data-raise-row]", (button) => {
  const row = button.closest(".entry");
  row.previousElementSibling?.before(row);
  button.focus();
});

on("click", "[data-switch-theme]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  if (next === system) localStorage.removeItem("theme");
  else localStorage.theme = next;
});

// On a phone the present tab may lie beyond the edge of its row.
for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.getBoundingClientRect().right - innerWidth / 2;
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}
document.addEventListener("click", (event) => closeMenus(event.target));

// `data-key="j ArrowRight"` presses its element, or focuses a text field, unless someone is typing.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const chord = event.ctrlKey || event.metaKey;
  const fields = "textarea, select, input:not([type=radio], [type=checkbox])";
  if (event.altKey || (!chord && event.target.matches(fields))) return;
  const key = CSS.escape(chord ? `Ctrl+${event.key}` : event.key);
  const scope = document.querySelector("dialog[open]") ?? document;
  const element = scope.querySelector(`[data-key~="${key}"]`);
  if (!element) return;
  event.preventDefault();
  if (element.matches(fields)) element.focus();
  else element.click();
});

// A live page holds still while its tab is hidden, a menu is open, or someone types or selects text.
function holdIfInUse(region, event) {
  const busy =
    document.querySelector("main :is(details.menu[open], dialog[open])") ||
    region.querySelector(":is(input, textarea, select):focus") ||
    !getSelection().isCollapsed;
  if (event.target === region && (document.hidden || busy)) event.preventDefault();
}
on("htmx:beforeRequest", "[data-live]", holdIfInUse);
on("htmx:beforeSwap", "[data-live]", holdIfInUse);

// The keyboard's focus passes to the link or button that takes the place of the one that had it.
on("htmx:beforeSwap", "[data-live]", () => {
  const focused = document.activeElement;
  const purpose = (control) => control.href ?? control.form?.action ?? control.textContent;
  const alike = () =>
    [...document.querySelectorAll(focused.tagName)].filter((each) => purpose(each) === purpose(focused));
  const place = alike().indexOf(focused);
  queueMicrotask(() => {
    if (!focused.isConnected) (alike()[place] ?? alike()[0])?.focus({ preventScroll: true });
  });
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(explained ? xhr.responseText : "The server met a fault. Try again.");
});
document.addEventListener("htmx:sendError", () => toast("The server cannot be reached."));
