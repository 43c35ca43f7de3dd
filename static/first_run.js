// The first admin's code comes after the # of the link, which a browser sends to no server.
(() => {
  const code = document.getElementById("id_code");

  function fillCode() {
    if (!/^#[\w-]{20,}$/.test(location.hash)) return;
    code.value = location.hash.slice(1);
    code.closest(".field").hidden = true;
    document.getElementById("id_name").focus();
  }

  if (code) {
    fillCode();
    addEventListener("hashchange", fillCode);
  }

  // A connection test can take as long as a scheduler's slowest reply.
  const busy = document.getElementById("busy");
  busy?.closest("form").addEventListener("submit", ({ submitter }) => (busy.textContent = submitter?.dataset.busy ?? ""));
  addEventListener("pageshow", () => busy?.replaceChildren());
  (document.querySelector("form [aria-invalid]") ?? document.getElementById("result"))?.focus();
})();
