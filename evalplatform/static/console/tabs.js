// What belongs to one tab, and so cannot be kept in the session, which all tabs share.
"use strict";

// The next page is in the project that this one shows: see evalplatform/web/shown_project.py.
function nameProject() {
  const { project } = document.body.dataset;
  if (project) document.cookie = `shown_project=${project}; path=/; max-age=30; samesite=lax`;
}
for (const type of ["click", "auxclick", "contextmenu"]) on(type, "a[href]", nameProject);
on("submit", "form", nameProject);
addEventListener("beforeunload", nameProject);

// A bulk action that is refused comes back to its list, with the same rows ticked.
on("submit", "form.bulk", (form) => {
  const ticked = [...form.querySelectorAll("[name]:checked")];
  sessionStorage.ticked = JSON.stringify(ticked.map((box) => `${box.name}=${box.value}`));
});
if (sessionStorage.ticked && document.querySelector("main > .notice.fail")) {
  const ticked = new Set(JSON.parse(sessionStorage.ticked));
  for (const box of document.querySelectorAll("form.bulk [type=checkbox]")) {
    box.checked = ticked.has(`${box.name}=${box.value}`);
  }
}
sessionStorage.removeItem("ticked");
