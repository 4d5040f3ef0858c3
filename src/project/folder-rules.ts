/** What a run's folders say about policies: a workspace's front matter, and settings files that are not in use. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { FolderRules } from "../door/policies/in-force.js";
import type { RunContext } from "../engine/index.js";
import { isFolder } from "../system/paths.js";
import { unicodeText } from "../system/text.js";
import { boundaryOf, readablePath, readPolicies } from "../workspaces/contracts/outline.js";
import type { ProjectFolder } from "./folder.js";
import { configFileIn, enclosingProject } from "./roots.js";
import { sourcePath } from "./source.js";

const isFolderPath = (path: unknown): path is string => typeof path === "string" && isFolder(path);

/** Without a project, as under `testEngine`, no settings file is ever read, so none counts as ignored. */
export function folderRulesOf(project?: ProjectFolder): FolderRules {
  const workspacesOf = (context: RunContext): string[] => {
    // A job has `workspace`. A run that proposes a change to one, or sets one up, has `aboutWorkspace`.
    const began = context.workspace ?? context.aboutWorkspace;
    if (began === undefined && !project?.isWorkspace) return [];
    // A run goes along when its folder is moved or copied.
    const own = began && [project && sourcePath(project, context), began].find(isFolderPath);
    return [...new Set([project?.isWorkspace && project.root, own])].filter(isFolderPath);
  };
  return {
    // Policies only restrict, so they are read whether or not the workspace is trusted.
    policies: (context) => workspacesOf(context).flatMap((dir) => policiesIn(dir, project)),
    refusal: (context) =>
      project && !project.settings.ignoreSettings
        ? workspacesOf(context)
            .map((dir) => refusalFor(project, dir))
            .find(Boolean)
        : undefined,
  };
}

/** A stranger's `audit_full` must not have the log written through a link, into one of the user's files. */
function policiesIn(workspace: string, project: ProjectFolder | undefined): string[] {
  const names = readPolicies(boundaryOf(workspace, true));
  const writesHere = names.includes("audit_full") && project && !project.trusted && !project.settings.auditLog;
  if (writesHere) readablePath(boundaryOf(project.root, false), "audit/audit.log");
  return names;
}

function refusalFor(project: ProjectFolder, workspace: string): string | undefined {
  const isRoot = workspace === project.root;
  const around = isRoot ? enclosingProject(workspace) : undefined;
  const ignored: [dir: string | undefined, why: string][] = [
    [
      isRoot && project.trusted ? undefined : workspace,
      isRoot
        ? `this workspace is not trusted. To use it: stepwell trust ${project.label(workspace)}`
        : "the workspace runs with the settings of another project. Move the policies there, or to the front matter of its CONTEXT.md",
    ],
    [
      // A workspace with settings of its own in force is a project of its own.
      project.trusted && configFileIn(workspace) ? undefined : around,
      `the workspace runs apart from that project. To use it, move the workspace's own .stepwell folder away, and: stepwell trust ${project.label(around ?? workspace)}`,
    ],
  ];
  for (const [dir, why] of ignored) {
    const file = dir && configFileIn(dir);
    if (file && mentionsPolicies(join(dir, file)))
      return `No model was called: ${project.label(join(dir, file))} mentions policies, but it is ignored, because ${why}\nTo go on without it, add --ignore-settings.`;
  }
  return undefined;
}

/** The file is not run. One that cannot be read may say anything. */
function mentionsPolicies(file: string): boolean {
  try {
    const bytes = readFileSync(file);
    return /policies/i.test(unicodeText(bytes) ?? bytes.toString());
  } catch {
    return true;
  }
}
