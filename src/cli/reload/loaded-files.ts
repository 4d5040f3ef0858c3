/** Follows which of the user's modules this process loads, also later on, from inside a step. */

import nodeModule, { createRequire } from "node:module";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { isInside } from "../../system/paths.js";

/** For a Node whose hooks run in a thread of their own. */
const HOOKS = `let port;
export const initialize = (data) => { port = data; };
export const load = (url, context, next) => (port.postMessage(url), next(url, context));`;

/** Gives a function that gives the files that have been loaded since it was last called. */
export function followLoadedFiles(): () => string[] {
  const urls: string[] = [];
  const { port1, port2 } = new MessageChannel();
  if (nodeModule.registerHooks)
    nodeModule.registerHooks({
      resolve(specifier, context, next) {
        const found = next(specifier, context);
        urls.push(found.url);
        return found;
      },
    });
  else nodeModule.register(`data:text/javascript,${encodeURIComponent(HOOKS)}`, { data: port2, transferList: [port2] });
  // What is compiled from TypeScript is kept with CommonJS modules.
  const { cache } = createRequire(import.meta.url);
  const own = dirname(dirname(fileURLToPath(import.meta.url)));
  const known = new Set([join(dirname(own), "package.json")]);
  return () => {
    for (let got = receiveMessageOnPort(port1); got; got = receiveMessageOnPort(port1)) urls.push(got.message);
    const imported = urls.splice(0).flatMap((url) => (url.startsWith("file:") ? fileURLToPath(url) : []));
    return [...imported, ...Object.keys(cache)].filter(
      (file) => known.size < known.add(file).size && !file.includes(`${sep}node_modules${sep}`) && !isInside(own, file),
    );
  };
}
