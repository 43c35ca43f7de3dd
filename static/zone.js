// Tells the server this browser's time zone, so that forms are read in the zone that pages show.
(() => {
  const { told, path, method } = document.currentScript.dataset;
  const cookie = `insight_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  document.cookie = `${cookie}; path=${path}; max-age=31536000; samesite=lax${location.protocol === "https:" ? "; secure" : ""}`;
  // A page that was made for another zone is fetched again, unless cookies are refused or that would send a form twice.
  const kept = document.cookie.split("; ").findLast((one) => one.startsWith("insight_zone=")) === cookie;
  if (kept && cookie !== `insight_zone=${told}` && method === "GET") location.reload();
})();
