/** `stepwell/server`: the API and Studio, to mount in a service of your own. */
export type { Role } from "./api/roles.js";
export { type Authenticate, createHandler, type Handler, type HandlerOptions } from "./server/handler.js";
export { nodeListener } from "./server/node-listener.js";
export { deliverWebhooks } from "./server/outbox.js";
export { bearerTokens, type Caller, createToken, listTokens, revokeToken } from "./server/tokens.js";
