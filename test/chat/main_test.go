// Package chat_test talks with chat agents at the command line, over the console's
// HTTP and, with the tag integration, in Chromium.
package chat_test

import (
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	card    = "4111 1111 1111 1111"
	refusal = "Please keep card numbers out of this chat."
	// markup is what a model that has been led astray might write.
	markup = "# Report\n\n**Bold**, `List<T>` and <img src=x onerror=alert(1)>\n\n<script>alert(1)</script>\n\n" +
		"![chart](https://example.com/c.png?d=1) [docs](https://example.com/docs) [run](javascript:alert(1)) [out](/console/sign-out) " +
		"[coded](java&#115;cript:alert(1)) <javascript:alert(1)> www.example.com\n\n" +
		"| Ticket | Days |\n|---|--:|\n| Printer | 3 |\n\n- one\n- two\n\n```go\nif a < b {}\n```\n\x1b[2J"
)

// clerk answers by the user's last words. A story pauses after its first word until
// the channel is closed.
func clerk(rest <-chan struct{}) provider.Script {
	say, call := provider.Say, provider.Call
	return func(r *provider.Request) provider.Reply {
		asked, _, _ := strings.Cut(r.Messages[len(r.Messages)-1-2*r.Step()].Text, "\n\nInputs:")
		for word, steps := range map[string][]provider.Reply{
			"story":  {{Text: "Once upon a time.", Hold: rest}},
			"ticket": {say("Let me look.").And("helpdesk_getTicket", `{"ticket_id":1}`), say("It is **open**.")},
			"close":  {call("helpdesk_updateTicket", `{"ticket_id":2,"status":"closed"}`), say("It is closed.")},
			"rate":   {call("set_outputs", `{"mood":"glad"}`), say("Noted.")},
			"report": {say(markup)},
			"fail":   {{Status: 403, Text: "No access to this model."}},
		} {
			if strings.HasSuffix(asked, word) {
				return provider.Steps(steps...)(r)
			}
		}
		return say("You said: " + asked)
	}
}

// desk has the chat agents clerk and, for managers only, payroll.
func desk(t *testing.T, settings string) (*harness.Workspace, *provider.Server) {
	model := provider.Start(t, clerk(make(chan struct{})))
	w := harness.Helpdesk(t, "providers:\n  local: "+model.Settings(provider.Anthropic, "best")+"\n"+
		"guardrails:\n  message: "+refusal+"\n  rules: {cards: {personal_data: card, applies_to: input}}\n"+settings)
	w.Write("agents/clerk.yaml", `description: Answers questions about tickets
model: local/auto
type: chat
apps: [helpdesk]
policy: [{actions: [updateTicket], effect: approve}]
inputs: {customer: {type: text, optional: true}}
outputs: {mood: {type: text}}
`)
	w.Write("agents/payroll.yaml", "model: local/auto\ntype: chat\nviewers: [managers]\n")
	w.Write("agents/batch.yaml", "model: local/auto\n")
	return w, model
}

// lastAsked is the latest request to the model.
func lastAsked(model *provider.Server) *provider.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func newKey(w *harness.Workspace, user string) (id, key string) {
	made := w.Run("key", "create", "--json", "--user", user, "--all-agents")
	return made.Get("id").Str, made.Get("key").Str
}
