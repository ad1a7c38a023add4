// Shows one diagram at a time, and lights up the lines of code that belong to it.
const tabs = [...document.querySelectorAll("nav button")];
const sections = [...document.querySelectorAll("aside section")];

function show(chosen) {
  tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
  sections.forEach((section, index) => (section.hidden = index !== chosen));
  document.querySelectorAll(".line").forEach((line) => (line.className = "line"));
  for (const mark of sections[chosen].dataset.marks.split(" ").filter(Boolean)) {
    const [id, kind] = mark.split(":");
    document.getElementById(id)?.classList.add(kind);
  }
  document.querySelector(".line.fails")?.scrollIntoView({ block: "center" });
  sections[chosen].parentElement.scrollTop = 0;
}

tabs.forEach((tab, index) => tab.addEventListener("click", () => show(index)));
if (tabs.length) show(0);
