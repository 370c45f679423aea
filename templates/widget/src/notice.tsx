import type { Problem } from "./host";
import { Anchor } from "./link";

/** A failure, with what to do about it. One that only waits for a person is no error. */
export function Notice({ problem }: { problem: Problem }) {
  const waits = problem.code === "approval_required" || problem.code === "auth_required";
  return (
    <div role="alert" className="notice" data-tone={waits ? "warning" : "danger"}>
      <p className="font-medium">{problem.message}</p>
      {problem.suggestions && <p>Did you mean {problem.suggestions.join(", ")}?</p>}
      {problem.hint && <p>{problem.hint}</p>}
      {problem.link && <Anchor href={problem.link}>{problem.link}</Anchor>}
    </div>
  );
}
