import type { StateStore } from "@json-render/core";
import { ActionProvider, useActions, useValidation } from "@json-render/react";
import { type ReactNode, useId, useRef, useState } from "react";
import type { Params } from "./catalog";
import type { Row } from "./data";
import { callTool, Failure, type Problem, problemOf } from "./host";
import { Notice } from "./notice";

/** Gives a spec its actions, and says how the last one ended. */
export function Actions({ store, children }: { store: StateStore; children: ReactNode }) {
  const [outcome, setOutcome] = useState<Problem | "done">();
  // The provider keeps the first handlers that it is given.
  const validation = useRef(useValidation());
  validation.current = useValidation();

  async function runAction(params: Row) {
    const { app_name, context, response_projection, resultPath, validate } = params as Params<"runAction">;
    setOutcome(undefined);
    try {
      if (validate && !validation.current.validateAll()) throw new Failure({ message: "Correct the marked fields first." });
      const user_input = "The user acted on a widget";
      const reply = await callTool("run_action", {
        app_name,
        context,
        user_input,
        ...(response_projection && { response_projection }),
      });
      if (resultPath && reply.truncated) {
        throw new Failure({
          message: "The action ran, but its result is too large to show.",
          hint: "Add a response_projection.",
        });
      }
      if (resultPath) store.set(resultPath, reply.response_content);
      setOutcome("done");
    } catch (error) {
      setOutcome(problemOf(error));
      throw error;
    }
  }

  return (
    <ActionProvider handlers={{ runAction }}>
      {children}
      {typeof outcome === "object" && <Notice problem={outcome} />}
      {outcome === "done" && (
        <p role="status" className="done">
          Done
        </p>
      )}
      <Confirmation />
    </ActionProvider>
  );
}

function Confirmation() {
  const { pendingConfirmation, confirm, cancel } = useActions();
  const id = useId();
  const question = pendingConfirmation?.action.confirm;
  if (!question) return null;
  return (
    <dialog className="confirmation" aria-labelledby={id} ref={(dialog) => dialog?.showModal()} onCancel={cancel}>
      <h2 id={id}>{question.title}</h2>
      <p>{question.message}</p>
      <div className="flex justify-end gap-2">
        <button type="button" className="control" onClick={cancel}>
          {question.cancelLabel ?? "Cancel"}
        </button>
        <button type="button" className="control" data-variant={question.variant ?? "default"} onClick={confirm}>
          {question.confirmLabel ?? "Confirm"}
        </button>
      </div>
    </dialog>
  );
}
