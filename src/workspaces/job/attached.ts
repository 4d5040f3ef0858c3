/** Tells a workspace's workflow from others, without loading the code of workspaces. */

import type { ViewsFiles } from "../../door/door.js";
import type { Definition } from "../../engine/index.js";
import type { Location } from "../state/location.js";

export interface JobDefinition extends Definition, ViewsFiles {
  readonly location: Location;
}

export function isJobDefinition(definition: Definition): definition is JobDefinition {
  return "location" in definition;
}
