package chat_test

import (
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestGuardrailsHoldForWorkflowsAndFollowEdits(t *testing.T) {
	t.Parallel()
	w, model := desk(t, "")
	w.Write("workflows/ask.yaml", `workflow_id: ask
description: Asks the model
inputs: {text: Hello}
nodes: [{id: ask, type: llm, parameters: {prompt: "={{ $json.text }}"}}]
`)
	s := w.Serve()
	ask := func(text string) string { return w.Try("workflow", "run", "ask", "text="+text).String() }
	harness.Contains(t, ask(card), "permission_denied", refusal)
	harness.Equal(t, len(model.Requests()), 0)
	harness.Contains(t, ask("Hello"), "You said: Hello")

	w.Write("patchbay.yaml", strings.Replace(w.Read("patchbay.yaml"), "rules: {", "rules: {echo: {words: you said, applies_to: output, message: No echoes.}, ", 1))
	harness.Eventually(t, "the new rule holds", func() bool { return strings.Contains(ask("Hello"), "No echoes.") })
	harness.Equal(t, w.Run("chat", "clerk", "-m", "Hello").Stdout, "No echoes.\n")
	s.Await(`(rule=echo found=word stage=output source="agent clerk")`)
	harness.Contains(t, s.Log.String(), `rule=cards found=card stage=input source="a workflow"`)
	harness.Lacks(t, s.Log.String(), card, "You said")
}
