// Identifies the approved writes that a program did not attempt, so that the reply can list them.

import type { WriteRecord } from "../../gateway/session/write-record.ts";
import type { PlanStep } from "./dry-run.ts";

function replaceTokens(text: string, { usedTokens }: PlanStep): string {
  return usedTokens.reduce((result, token) => result.replaceAll(token, "<from an earlier write>"), text);
}

/** Returns the API, method and path of `step`. The query and the mock tokens may differ in each preview. */
function getStepTarget(step: PlanStep): string {
  return replaceTokens(step.signature.line.replace(/\?.*/s, ""), step);
}

/** Returns the `earlierSteps` that are not superseded by one of `laterSteps` with the same target. */
export function omitSupersededSteps(earlierSteps: PlanStep[], laterSteps: PlanStep[]): PlanStep[] {
  const stepsByTarget = Map.groupBy(earlierSteps, getStepTarget);
  for (const step of laterSteps) stepsByTarget.get(getStepTarget(step))?.pop();
  return [...stepsByTarget.values()].flat();
}

/** Returns the record of `step` without its mock tokens, which the model could mistake for ids. */
export function getUnusedWrite(step: PlanStep): WriteRecord {
  return JSON.parse(replaceTokens(JSON.stringify({ ...step.call.write, reason: undefined }), step));
}
