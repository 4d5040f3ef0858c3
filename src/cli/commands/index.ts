/** Every command, by area. Within a group, help lists them in this order. */
import type { Command } from "../command.js";
import { commands as context } from "./context.commands.js";
import { commands as insights } from "./insights.commands.js";
import { commands as look } from "./look.commands.js";
import { commands as mcp } from "./mcp.commands.js";
import { commands as node } from "./node.commands.js";
import { commands as plan } from "./plan.commands.js";
import { commands as review } from "./review.commands.js";
import { commands as run } from "./run.commands.js";
import { commands as serve } from "./serve.commands.js";
import { commands as setup } from "./setup.commands.js";
import { commands as steer } from "./steer.commands.js";
import { commands as token } from "./token.commands.js";
import { commands as trust } from "./trust.commands.js";
import { commands as verify } from "./verify.commands.js";
import { commands as workspace } from "./workspace.commands.js";

export const COMMANDS: Command[] = [
  run,
  workspace,
  context,
  setup,
  insights,
  look,
  review,
  steer,
  serve,
  mcp,
  node,
  plan,
  trust,
  token,
  verify,
].flat();
