//go:build integration

package console_test

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestTestingAndRatingAnAgentInABrowser(t *testing.T) {
	t.Parallel()
	w, s, _, hold := monitored(t)
	w.Write("agents/triage/cases/outage.yaml", "inputs: {ticketId: 3}\nexpect: {outputs: {priority: high}, calls: getTicket}\n")
	p := enter(t, w)
	p.ClickText("nav a", "Agents")
	p.ClickText(".rows a", "triage")
	p.ClickText(".tabs a", "Evaluate")
	harness.Contains(t, p.Text("#accuracy"), "No run is rated")

	p.ClickText(".tabs a", "Test")
	p.WaitText("No test yet")
	p.Type("[name=message]", "The customer cannot wait. How urgent is this?")
	p.Type("[name='input.ticketId']", "3")
	p.Type("[name='input.customer']", `{"name": "Café Zürich"}`)
	p.ClickText("button", "Run")

	// The first calls show while the model is still at its next step, and what is
	// opened or typed in one outlasts the rest of the run.
	p.WaitText("3 calls in parallel", "failed", "Working")
	p.Wait(`document.querySelectorAll(".call .badge.good").length == 2`)
	p.ClickText(".call summary", "getStats")
	p.Type(".call[open] textarea", "Not needed")
	inspect(t, p, "test-running")
	close(hold)
	p.WaitText("completed", "The zeppelin is grounded.", "Execution time")
	harness.Equal(t, p.Eval(`document.querySelector(".call[open] textarea").value`).Str, "Not needed")
	p.ClickText(".call[open] button", "Bad")
	p.Wait(`document.querySelector(".call[open] .ratings")`)

	p.Type("#feedback textarea", "Right, and for the right reason.")
	p.ClickText("#feedback button", "Good")
	p.Type("#feedback [name=name]", "urgent customer")
	inspect(t, p, "test")
	p.ClickText("button", "Save as a strong example")
	p.WaitText("This run is saved as")
	p.ClickText(".tabs a", "Evaluate")
	harness.Contains(t, p.Text("#accuracy"), "100%", "People 1 of 1 up")

	p.ClickText("button", "Run 2 cases")
	p.WaitText("1 failed", "The grader says")
	p.Wait(`!document.querySelector("[data-live]")`)
	inspect(t, p, "evaluation")
	p.Click(".crumb")
	p.WaitText("Test cases")
	harness.Contains(t, p.Text("#accuracy"), "50%", "Model 0 of 1 up")
	inspect(t, p, "evaluate")
	p.ClickText(".rows a", "urgent customer")
	p.WaitText("What must come of it")
	inspect(t, p, "case")

	p.Go(s.URL + "/console/monitor")
	inspect(t, p, "monitor")
	p.Type("[name=q]", "zurich\r")
	p.Wait(`document.querySelectorAll(".rows a").length == 2`)
	p.Click(".rows a")
	p.ClickText(".call summary", "writer")
	inspect(t, p, "agent-run")
}
