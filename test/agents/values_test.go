package agents

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

func TestValues(t *testing.T) {
	perform(t, "", nil, scene{"inputs", typedInputs}, scene{"outputs", typedOutputs})
}

func list(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func typedInputs(s *stage) {
	s.agent("typed", then(), `inputs:
  ids: list of integer
  due: optional date
  cost: optional number
  at: {type: datetime, optional: true}
  tier: {choices: [gold, silver], optional: true}
  people: {type: object, multiple: true, optional: true, fields: {name: string, born: optional Date}}`)
	s.has(s.run("typed", "ids:="+list(numbered("%d", 50)), "due=2026-02-28", "cost=1.5", "at:=null", `people:=[{"name":"Acme"}]`), "status", "COMPLETED",
		"inputs.ids.#", "50", "inputs.cost", "1.5")
	for input, fault := range map[string]string{
		`{}`: "inputs.ids",
		`{"ids":` + list(numbered("%d", 51)) + `}`:            "at most 50",
		`{"ids":[[1],[2]]}`:                                   "inputs.ids[0]",
		`{"ids":["seven"]}`:                                   "integer",
		`{"ids":[],"due":"2026-02-30"}`:                       "inputs.due: expected a date",
		`{"ids":[],"at":"2026-02-03 10:00"}`:                  "with its zone",
		`{"ids":[],"tier":"bronze"}`:                          "gold",
		`{"ids":[],"colour":"red"}`:                           "inputs.colour",
		`{"ids":[],"people":[{"name":"Acme","born":"soon"}]}`: "inputs.people[0].born",
	} {
		h.Contains(s, s.refused("typed", input), fault)
	}
	h.Equal(s, len(s.requests("typed")), 1)

	s.agent("plain", then())
	h.Contains(s, s.refused("plain", "colour=red"), "inputs.colour")
}

func typedOutputs(s *stage) {
	const outputs = "outputs: {ids: {type: integer, multiple: true}}"
	gives := func(ids string) provider.Reply { return provider.Call("set_outputs", `{"ids":`+ids+`}`) }
	s.agent("mended", provider.InTurn(provider.Say("I am done."), gives(list(numbered("%d", 51))), gives("[[1]]"), gives("[1]")), outputs)
	s.has(s.run("mended"), "status", "COMPLETED", "outputs", `{"ids":[1]}`, "tool_calls", "0")
	h.Contains(s, s.requests("mended")[1].Last().Text, "set_outputs")
	h.Contains(s, s.results("mended", 2)[0].Text, "at most 50")

	s.agent("silent", provider.InTurn(provider.Say(""), gives("[]")), outputs)
	s.has(s.run("silent"), "status", "COMPLETED", "outputs", `{"ids":[]}`)

	s.agent("written", provider.Steps(provider.Say("Here:\n```json\n{\"ids\": [4]}\n```")), outputs)
	s.has(s.run("written"), "status", "COMPLETED", "outputs", `{"ids":[4]}`)

	s.agent("stubborn", provider.Steps(gives(`["four"]`)), outputs)
	run := s.run("stubborn")
	s.has(run, "status", "FAILED", "model_calls", "4")
	h.Contains(s, run.Get("error.message").Str, "outputs.ids[0]")

	// Outputs do not end a run while the model has yet to hear of a failure.
	s.agent("hasty", provider.Steps(gives("[1]").And("ledger_write", "{}"), gives("[2]")), outputs)
	s.has(s.run("hasty"), "status", "COMPLETED", "outputs", `{"ids":[2]}`)
}

func TestDocumentsAsInputs(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "")
	for _, name := range numbered("documents/notes/%d.txt", 76) {
		s.w.Write(name, "A note.")
	}
	for _, name := range numbered("documents/big/%d.txt", 3) {
		s.w.Write(name, strings.Repeat("A long note.\n", 20<<20/13))
	}
	s.server = s.w.Serve()
	s.agent("clerk", then(), "apps: [documents]", "inputs: {files: {type: document, multiple: true}, shelf: {type: folder, optional: true}}")
	files := "files:=" + list(numbered(`"notes/%d.txt"`, 75))
	s.has(s.run("clerk", files), "status", "COMPLETED")
	s.has(s.run("clerk", `files:=["big/1.txt","big/2.txt"]`), "status", "COMPLETED")
	h.Contains(t, s.refused("clerk", files, "shelf=notes"), "76 documents and folders", "limit of 75")
	h.Contains(t, s.refused("clerk", "files:=[]", "shelf=big"), "60.0 MB", "limit of 50 MB")
	h.Contains(t, s.refused("clerk", `files:=["notes/missing.txt"]`), "notes/missing.txt")

	// An agent needs only the tools that it reads with.
	s.agent("reader", then(provider.Call("documents_read_full_document", `{"document":"notes/7.txt"}`)),
		"apps: [documents]", "actions: {documents: [read_full_document]}", "inputs: {file: document, shelf: optional folder}")
	s.has(s.run("reader", "file=notes/7.txt"), "status", "COMPLETED", "steps.0.calls.0.status", "succeeded")
	h.Contains(t, s.requests("reader")[0].Last().Text, "notes/7.txt")
	h.Contains(t, s.results("reader", 1)[0].Text, "A note.")
	h.Contains(t, s.refused("reader", "file=notes/7.txt", "shelf=big"), "limit of 50 MB")
	s.agent("blind", then(), "inputs: {file: document}")
	h.Contains(t, s.refused("blind", "file=notes/7.txt"), "no action of the app documents")
}

func TestFaultsOfDefinitions(t *testing.T) {
	t.Parallel()
	s := newStage(t, provider.OpenAI, "")
	var faults []string
	for definition, fault := range map[string]string{
		"published: true":               "model: is needed",
		"model: best":                   "PROVIDER/MODEL",
		"model: local/auto\ntype: talk": "process or chat",
		"model: local/auto\ntype: chat\npublished: true":          "is for process agents",
		"model: local/auto\ninputs: {a: {type: intger}}":          "integer",
		"model: local/auto\noutputs: {a b: {}}":                   "a name must be",
		"model: local/auto\nviewers:":                             "has no value",
		"model: local/auto\nmax_tool_calls: 5000":                 "from 1 to 1000",
		"model: local/auto\napps: []\nrequired: {ledger: [read]}": "not among the agent's apps",
		"model: local/auto\nrequired: {ledger: [raed]}":           `no action matches "raed"`,
		"model: local/auto\nagents: [a, A]":                       "listed twice",
		"model: local/atuo":                                       `there is no model "local/atuo"`,
		"model: local/auto\nagents: [nobody]":                     `there is no process agent "nobody"`,
	} {
		faults = append(faults, fault)
		s.w.Write(fmt.Sprintf("agents/faulty%d.yaml", len(faults)), definition+"\n")
	}
	s.w.Write("workflows/lost.json", flow("lost", "missing", ""))
	h.Contains(t, s.w.Try("check").String(), append(faults, `there is no process agent "missing"`)...)
}
