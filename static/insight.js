// Local times, the data's age, copy buttons, rewinding, and a refresh that keeps the reader's place.
(() => {
  const timeZone = document.body.dataset.zone;
  const CLOCK = { timeZone, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  const clock = new Intl.DateTimeFormat(undefined, CLOCK);
  const dated = new Intl.DateTimeFormat(undefined, { ...CLOCK, day: "numeric", month: "short" });
  const withYear = new Intl.DateTimeFormat(undefined, { ...CLOCK, day: "numeric", month: "short", year: "numeric" });
  const full = new Intl.DateTimeFormat(undefined, { timeZone, dateStyle: "full", timeStyle: "long" });
  const day = new Intl.DateTimeFormat("en", { timeZone });
  const year = new Intl.DateTimeFormat("en", { timeZone, year: "numeric" });
  const IN_UTC = /(\d{4}-\d\d-\d\d) (\d\d:\d\d(?::\d\d)?) UTC/g;
  const FOCUSABLE = "a, button, summary, input";
  const live = () => document.getElementById("live");
  let loadedAt = performance.now();
  let place = null;

  function localise() {
    const now = new Date();
    for (const time of document.querySelectorAll("time")) {
      const moment = new Date(time.dateTime);
      const plain = day.format(moment) === day.format(now) && !time.classList.contains("dated");
      time.textContent = (plain ? clock : year.format(moment) === year.format(now) ? dated : withYear).format(moment);
      time.title = full.format(moment);
    }
    if (timeZone !== "UTC") localiseSentences();
  }

  // A verdict or a notice is worded once for all readers, so its times are in UTC. Quoted and typed text stays as it is.
  function localiseSentences() {
    const texts = document.createTreeWalker(document.getElementById("main"), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const text = texts.currentNode;
      if (!text.data.includes(" UTC") || text.parentElement.closest("pre, code, textarea, script")) continue;
      text.data = text.data.replace(IN_UTC, (whole, date, time) => {
        const moment = new Date(`${date}T${time}Z`);
        return isNaN(moment) ? whole : withYear.format(moment);
      });
    }
  }

  // A label that its bar would cut keeps only its amount, or is left to the tooltip.
  function fitLabels() {
    for (const label of document.querySelectorAll(".strip svg text")) {
      const whole = label.parentElement.querySelector("title").textContent;
      const room = label.parentElement.width.baseVal.value - 12;
      for (label.textContent of [whole, whole.split(" · ")[0], ""]) if (label.getComputedTextLength() <= room) break;
    }
  }

  function duration(seconds) {
    const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
    return `${Math.round(seconds / size)} ${unit}`;
  }

  // Counted from the server's figure, so a wrong clock in the browser does no harm.
  function age() {
    for (const span of document.querySelectorAll("[data-age]")) {
      span.textContent = duration(Number(span.dataset.age) + (performance.now() - loadedAt) / 1000);
    }
  }

  function notePlace() {
    const region = live();
    const focused = region.contains(document.activeElement) ? document.activeElement : null;
    return {
      open: new Map([...region.querySelectorAll("details[id]")].map((details) => [details.id, details.open])),
      scrolls: [...region.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]),
      page: [scrollX, scrollY],
      focused,
      index: [...region.querySelectorAll(FOCUSABLE)].indexOf(focused),
    };
  }

  function restorePlace({ open, scrolls, page, focused, index }) {
    const region = live();
    for (const details of region.querySelectorAll("details[id]")) details.open = open.get(details.id) ?? details.open;
    region.querySelectorAll(".scroll").forEach((box, n) => box.scrollTo(...(scrolls[n] ?? [0, 0])));
    if (focused) {
      const controls = [...region.querySelectorAll(FOCUSABLE)];
      const alike = controls.filter((control) => control.href && control.href === focused.href);
      (alike.includes(controls[index]) ? controls[index] : alike[0] ?? controls[index])?.focus({ preventScroll: true });
    }
    scrollTo(...page);
  }

  function refresh() {
    const selecting = !getSelection().isCollapsed && live().contains(getSelection().anchorNode);
    if (!document.hidden && !selecting && !document.querySelector(".htmx-request")) htmx.trigger(live(), "refresh");
  }

  async function copy(button) {
    try {
      await navigator.clipboard.writeText(button.dataset.copy);
      button.textContent = "Copied";
    } catch {
      // The clipboard is closed to pages that are served without TLS.
      const shown = button.closest(".row")?.querySelector("pre");
      if (!shown) return prompt("Copy this:", button.dataset.copy);
      getSelection().selectAllChildren(shown);
      button.textContent = "Press Ctrl+C";
    }
  }

  // Rounded up, so that a click on a step lands after the poll that made it.
  window.stamp = (seconds) => new Date(Math.ceil(seconds) * 1000).toISOString().replace(".000", "");

  window.rewindTo = (seconds, page = location) => {
    if (!("rewinds" in document.body.dataset)) return;
    const url = new URL(page, location);
    for (const name of ["page", "older", "to"]) url.searchParams.delete(name);
    url.searchParams.set("at", window.stamp(seconds));
    url.hash = "";
    location.assign(url);
  };

  function rewindAlong(timeline, x) {
    const [box, from, to] = [timeline.getBoundingClientRect(), Number(timeline.dataset.from), Number(timeline.dataset.to)];
    window.rewindTo(from + ((to - from) * (x - box.left)) / box.width);
  }

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.elt.dataset.version) detail.headers["If-None-Match"] = detail.elt.dataset.version;
  });
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (event.detail.target.id === "live" && event.detail.shouldSwap) place = notePlace();
  });
  document.addEventListener("htmx:afterSwap", (event) => {
    localise();
    fitLabels();
    window.drawCharts();
    if (!place) return;
    // Its rendering may have been made for another browser.
    loadedAt = performance.now() - 1000 * Number(event.detail.xhr.getResponseHeader("Age"));
    age();
    restorePlace(place);
    place = null;
    if (event.detail.requestConfig.elt.tagName === "FORM") {
      document.getElementById("announcer").textContent = document.querySelector("[data-announce]")?.textContent ?? "";
    }
  });
  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.successful) document.getElementById("offline").hidden = true;
  });
  for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
    document.addEventListener(failure, () => (document.getElementById("offline").hidden = false));
  }
  document.addEventListener("click", (event) => {
    if (event.target.dataset?.copy) copy(event.target);
    const timeline = event.target.closest(".timeline[data-from]");
    if (timeline) rewindAlong(timeline, event.clientX);
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
    if (event.key === "/" && !event.target.closest("input, textarea, select") && document.getElementById("find")) {
      event.preventDefault();
      document.getElementById("find").select();
    }
  });
  document.addEventListener("toggle", (event) => event.target.open && event.target.querySelector(".rewind [name=at]")?.select(), true);

  for (const tab of document.querySelectorAll(".top nav [aria-current]")) {
    const row = tab.parentElement;
    row.scrollLeft = tab.offsetLeft - row.offsetLeft - (row.clientWidth - tab.offsetWidth) / 2;
  }
  localise();
  fitLabels();
  addEventListener("resize", fitLabels);
  setInterval(age, 1000);
  if (live()?.dataset.refresh) {
    setInterval(refresh, 1000 * live().dataset.refresh);
    document.addEventListener("visibilitychange", refresh);
  }
})();
