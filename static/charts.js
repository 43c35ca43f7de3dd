// Draws the step charts whose data web/charts.py puts in each .chart.
(() => {
  const HEIGHT = 175;
  const DRAG = 6;
  const CHARACTER_WIDTH = 7;
  const TIME_LABELS = [
    [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [86400, "{D} {MMM}", null, null, null, null, null, null, 1],
    [60, "{HH}:{mm}", null, null, "\n{D} {MMM}", null, null, null, 1],
    [0.001, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 1],
  ];
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const rounded = (value) => value.toLocaleString(undefined, { maximumFractionDigits: Math.abs(value) < 0.1 ? 3 : 2 });
  const timeZone = document.body.dataset.zone;
  let plots = [];

  function drawGaps(plot, gaps) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.font = `${11 * devicePixelRatio}px system-ui`;
    ctx.textAlign = "center";
    for (const gap of gaps) {
      const [left, right] = gap.map((moment) => plot.valToPos(moment, "x", true));
      ctx.fillStyle = colour("track");
      ctx.fillRect(left, bbox.top - 1, right - left, bbox.height + 1);
      ctx.fillStyle = colour("soft");
      if (right - left > 44 * devicePixelRatio) ctx.fillText("no data", (left + right) / 2, bbox.top + bbox.height / 2);
    }
    ctx.restore();
  }

  function drawMarks(plot, marks) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.font = `600 ${11 * devicePixelRatio}px system-ui`;
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    ctx.fillStyle = ctx.strokeStyle = colour("ink");
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([2, 3]);
    for (const [moment, number] of marks) {
      const x = plot.valToPos(moment, "x", true);
      ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
      ctx.fillText(number, x + 3, bbox.top);
    }
    ctx.restore();
  }

  function zoom(plot) {
    const url = new URL(location);
    const ends = { from: plot.select.left, to: plot.select.left + plot.select.width };
    for (const [name, x] of Object.entries(ends)) url.searchParams.set(name, window.stamp(plot.posToVal(x, "x")));
    for (const name of ["period", "page"]) url.searchParams.delete(name);
    location.assign(url);
  }

  function draw(box) {
    const chart = JSON.parse(box.querySelector("script").textContent);
    const withUnit = (value) => `${rounded(value)} ${chart.unit}`.trim();
    const observed = (n) => !chart.gaps.some(([from, to]) => chart.x[n] >= from && chart.x[n] < to);
    let below = chart.x.map(() => 0);
    const stacked = chart.series.map((series) => ({
      ...series,
      tops: series.line ? series.values : (below = below.map((sum, n) => sum + series.values[n])),
    }));
    // Each area is painted from the axis, so the tallest goes first.
    const painted = [...stacked.filter((series) => !series.line).reverse(), ...stacked.filter((series) => series.line)];
    const axis = { stroke: colour("soft"), font: "11px system-ui", ticks: { show: false } };
    const whole = chart.series.every((series) => series.values.every((value) => Number.isInteger(value ?? 0)));
    const options = {
      width: box.clientWidth,
      height: HEIGHT,
      padding: [8, 24, 0, 0],
      tzDate: (moment) => uPlot.tzDate(new Date(moment * 1000), timeZone),
      scales: { x: { range: chart.range }, y: { range: (_, __, most) => [0, (most || 1) * 1.05] } },
      cursor: { y: false, points: { show: false }, drag: { x: Boolean(chart.rewindsTo), setScale: false, dist: DRAG } },
      legend: { markers: { width: 0, fill: (_, n) => (n ? colour(painted[n - 1].colour) : null) } },
      axes: [
        { ...axis, grid: { show: false }, size: 36, space: 80, values: TIME_LABELS },
        {
          ...axis,
          grid: { stroke: colour("line"), width: 1 },
          size: (_, labels) => 12 + CHARACTER_WIDTH * Math.max(4, ...(labels ?? []).map((label) => label.length)),
          values: (_, ticks) => ticks.map((tick) => (whole && tick % 1 ? "" : withUnit(tick))),
        },
      ],
      series: [
        { value: (_, moment) => (moment == null ? "" : new Date(moment * 1000).toLocaleString(undefined, { timeZone })) },
        ...painted.map((series) => ({
          label: series.label,
          paths: uPlot.paths.stepped({ align: 1 }),
          points: { show: false },
          stroke: colour(series.colour),
          ...(series.line ? { width: 1.5, dash: series.line === "solid" ? [] : [5, 4] } : { width: 0, fill: colour(series.colour) }),
          value: (_, __, ___, n) => (series.values[n] == null ? "" : observed(n) ? withUnit(series.values[n]) : "no data"),
        })),
      ],
      hooks: {
        draw: [(plot) => drawGaps(plot, chart.gaps), (plot) => drawMarks(plot, chart.marks ?? [])],
        setSelect: [(plot) => plot.select.width >= DRAG && zoom(plot)],
      },
    };
    const plot = new uPlot(options, [chart.x, ...painted.map((series) => series.tops)], box);
    plot.over.title = chart.rewindsTo ? "Drag to zoom, or click to rewind" : "Click to see this page as it was then";
    plot.over.addEventListener("click", (event) => {
      const moment = plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");
      if (plot.select.width < DRAG) window.rewindTo(moment, chart.rewindsTo);
    });
    return plot;
  }

  window.drawCharts = () => {
    plots.forEach((plot) => plot.destroy());
    plots = [...document.querySelectorAll(".chart")].map(draw);
  };
  window.drawCharts();
  addEventListener("resize", window.drawCharts);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", window.drawCharts);
})();
