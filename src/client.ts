/** `stepwell/client`: a typed client of the HTTP API, for Node and for browsers. */
export { StepwellError } from "./errors.js";
export { Client, createClient } from "./server/client/client.js";
export type { ClientOptions, StreamOptions } from "./server/client/connection.js";
export type * from "./server/client/types.js";
export type { WorkspaceClient } from "./server/client/workspace.js";
