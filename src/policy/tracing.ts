/** OpenTelemetry spans for runs, steps and model calls. */
export interface TracingSettings {
  /** Puts prompts and replies on the spans of model calls. */
  content?: boolean | undefined;
}

export class Tracing {
  constructor(readonly settings: TracingSettings = {}) {}
}
