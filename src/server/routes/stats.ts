/** Figures about many runs, for programs and for Prometheus. */
import { z } from "zod";
import { StatsFilter } from "../../api/requests.schema.js";
import { Stats } from "../../api/runs.schema.js";
import { wireStats } from "../../api/stats.js";
import type { StatsOptions } from "../../engine/index.js";
import { tickRecords } from "../../project/ticks.js";
import { METRICS_TYPE, metricsText, runGauges, scheduleGauge } from "../metrics.js";
import { route } from "../route.js";

export const statsRoutes = [
  route({
    id: "getStats",
    method: "GET",
    path: "/v1/stats",
    summary: "Runs, failures, tokens, cost, time, and how long reviews wait",
    role: "read",
    query: StatsFilter,
    result: z.object({ stats: z.array(Stats) }),
    handle: async ({ app, query }) => ({ stats: (await app.engine.stats(query as StatsOptions)).map(wireStats) }),
  }),
  route({
    id: "metrics",
    method: "GET",
    path: "/metrics",
    summary: "The same figures for all runs, for Prometheus",
    role: "read",
    replies: { 200: { description: "Prometheus's text format.", type: "text/plain" } },
    async handle({ app }) {
      const known = app.workflows.map(({ definition }) => definition.name);
      const gauges = [
        ...runGauges(await app.engine.monitoredStats(), known),
        scheduleGauge(await tickRecords(app.engine.documents)),
      ];
      return new Response(metricsText(gauges), { headers: { "content-type": METRICS_TYPE } });
    },
  }),
];
