/** What every project asks of a folder. It is apart from `index.ts`, so that a program without workspaces loads little. */
export { boundaryOf, readablePath } from "./files/boundary.js";
export { isWorkspace } from "./layout.js";
export { readPolicies } from "./policies.js";
