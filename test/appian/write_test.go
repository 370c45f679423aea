package appian_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// writeDesk has record types over sources named SOURCE(table). Sales see French
// tickets, with their notes, and not what they cost.
const writeDesk = `
record_types:
  Tickets:
    source: SOURCE(tickets)
    primary_key: id
    writable: true
    security:
      viewers: [sales, audit]
      writers: [sales]
      rows: [{groups: [sales], where: "country = 'FR'"}, {groups: [audit]}]
      fields: {cost: [audit]}
    relationships:
      notes: {type: ONE_TO_MANY, target: Notes, target_field: ticket, write: true}
      survey: {type: ONE_TO_ONE, target: Surveys, target_field: ticket, write: true}
      closed: {type: ONE_TO_MANY, target: Notes, target_field: ticket}
      first: {type: ONE_TO_ONE, target: Notes, source_field: first_note, write: true}
      extras: {type: ONE_TO_MANY, target: Extras, target_field: id, write: true}
  Notes:
    source: SOURCE(notes)
    primary_key: id
    writable: true
    security: {rows: [{where: "ticket IN (SELECT id FROM Tickets WHERE country = 'FR')"}]}
    relationships:
      of: {type: MANY_TO_ONE, target: Tickets, source_field: ticket}
  Surveys: {source: SOURCE(surveys), primary_key: id, writable: true}
  Scores: {source: SOURCE(surveys), primary_key: id, writable: true, security: {rows: [{where: "score <= 2.5"}]}}
  Copy: {source: SOURCE(tickets), primary_key: id}
  Hidden: {source: SOURCE(notes), primary_key: id, writable: true, security: {viewers: [audit]}}
  Keyless: {source: SOURCE(notes), writable: true}
  Extras: {source: {file: extras.csv}, primary_key: id, writable: true}
`

func writeWorkspace(t *testing.T, source func(table string) string) *harness.Workspace {
	definitions := writeDesk
	for _, table := range []string{"tickets", "notes", "surveys"} {
		definitions = strings.ReplaceAll(definitions, "SOURCE("+table+")", source(table))
	}
	return harness.NewWorkspace(t, harness.Files{
		"appian/appian.yaml": definitions,
		"appian/extras.csv":  "id\n1\n",
		"workflows/write.yaml": `
description: Write records.
inputs: {type: Tickets, records: []}
nodes:
  - id: write
    type: action
    parameters:
      app_name: appian
      operationId: write_records
      context: {recordType: "={{ $json.type }}", records: "={{ $json.records }}"}
`,
	})
}

// writeRecords returns the result, or else the error.
func writeRecords(c *harness.Client, recordType, records string) string {
	c.T.Helper()
	run := c.Try("run_workflow", fmt.Sprintf(`{"workflow_id":"write","wait_seconds":300,"inputs":{"type":%q,"records":[%s]}}`, recordType, records))
	if run.IsError {
		return run.Get("error.code").Str + " " + run.Get("error.message").Str + run.Get("error.validValues").Raw
	}
	return run.Get("result").Raw
}

// testWrites starts with the tickets 1 in France and 2 in Germany, each with a note,
// and a survey of the second.
func testWrites(t *testing.T, w *harness.Workspace, server *harness.Server) {
	admin, sales := server.Connect(), fabricUser(w, server, "rep6", "default", "sales")
	const everything = `SELECT (SELECT list(t ORDER BY id) FROM Tickets t) t, (SELECT list(n ORDER BY id) FROM Notes n) n, (SELECT list(s ORDER BY id) FROM Surveys s) s`
	before := fabricRows(admin, everything)

	sales.Fail("permission_denied", "run_action", fabricAction("write_records", `"recordType":"Tickets","records":[{"id":1,"subject":"x"}]`))
	harness.Contains(t, writeRecords(fabricUser(w, server, "user0", "default", "audit"), "Tickets", `{"id":1,"subject":"x"}`), "PERMISSION_DENIED")
	for _, c := range [][3]string{
		{"Tickets", `{"id":2,"subject":"x"}`, "PERMISSION_DENIED"},
		{"Tickets", `{"id":2,"country":"FR"}`, "PERMISSION_DENIED"},
		// No other fault of the batch may tell of a hidden row.
		{"Tickets", `{"id":2,"subject":"free"}`, "PERMISSION_DENIED"},
		{"Tickets", `{"id":2,"notes":[{"ticket":1}]}`, "PERMISSION_DENIED"},
		{"Scores", `{"id":1,"score":2.50001}`, "PERMISSION_DENIED"},
		{"Tickets", `{"id":1,"country":"DE"}`, "PERMISSION_DENIED"},
		{"Tickets", `{"id":1,"subject":"x"},{"id":50,"country":"DE"}`, "PERMISSION_DENIED"},
		{"Tickets", `{"id":1,"notes":[{"id":2,"text":"taken"}]}`, "PERMISSION_DENIED"},
		{"Notes", `{"id":50,"ticket":2,"text":"x"}`, "PERMISSION_DENIED"},
		{"Hidden", `{"id":1,"text":"x"}`, "NOT_FOUND"},
		{"Tickets", `{"id":1,"cost":0}`, "records[0].cost: there is no Tickets field"},
		{"Tickets", `{"id":1,"due":"01/02/2024"}`, "records[0].due: must be a date such as 2024-01-31"},
		{"Tickets", `{"id":1.5}`, "must be a whole number"},
		{"Tickets", `{"id":1,"ID":2}`, "given twice"},
		{"Tickets", `{"id":1,"notes":{"text":"x"}}`, "must be an array"},
		{"Tickets", `{"id":1,"subject":"x","notes":[{"ticket":2}]}`, "records[0].notes[0].ticket: does not match"},
		{"Surveys", `{"id":50,"ticket":2}`, "needs it to be unique"},
		{"Tickets", `{"id":1,"closed":[]}`, "UNSUPPORTED"},
		{"Tickets", `{"id":1,"notes":[{"of":{"id":1}}]}`, "cannot have related records of its own"},
		{"Notes", `{"id":1,"of":{"id":1}}`, "a MANY_TO_ONE relationship cannot be written"},
		{"Copy", `{"id":1}`, "Copy is not writable"},
		{"Keyless", `{"id":1}`, "has no primary_key"},
	} {
		got := writeRecords(sales, c[0], c[1])
		harness.Contains(t, c[1]+" -> "+got, c[2])
		harness.Lacks(t, got, `"cost"]`, `"cost",`, "Geheim")
	}
	admin.Call("run_action", fabricAction("sync_records", ""))
	harness.Equal(t, fabricRows(admin, everything), before)

	// The notes of a new ticket are allowed by a rule that reads the ticket.
	harness.Equal(t, writeRecords(sales, "tickets", `{"subject":"=1+1; \"é\"","country":"FR","due":"2024-03-01T23:30:00-05:00","seen":"2024-03-02",
		"notes":[{"text":"007"},{"text":"a\nb"}],"survey":{"score":4.125}}`),
		`{"inserted":4,"updated":0,"records":[{"id":3,"notes":[{"id":3},{"id":4}],"survey":{"id":2}}]}`)
	harness.Equal(t, fabricRows(sales, `SELECT subject, due, seen, score, list(text ORDER BY n.id) notes
		FROM Tickets t JOIN Notes n ON n.ticket = t.id JOIN Surveys s ON s.ticket = t.id WHERE t.id = 3 GROUP BY ALL`),
		`[{"subject":"=1+1; \"é\"","due":"2024-03-01","seen":"2024-03-02T00:00:00Z","score":4.125,"notes":["007","a\nb"]}]`)

	// An update keeps the other fields, and finds a one-to-one record by its link.
	harness.Equal(t, writeRecords(sales, "Tickets", `{"id":"1","due":null,"seen":"2024-05-01T12:00:00+02:00","first":{"ticket":1,"text":"Hello"}},{"id":3,"survey":{"score":5}}`),
		`{"inserted":1,"updated":3,"records":[{"first":{"id":5},"id":1},{"id":3,"survey":{"id":2}}]}`)
	harness.Equal(t, fabricRows(admin, `SELECT subject, cost, due, seen, first_note FROM Copy WHERE id = 1`),
		`[{"subject":"Bonjour","cost":1.5,"due":null,"seen":"2024-05-01T10:00:00Z","first_note":5}]`)

	var writers sync.WaitGroup
	for range 6 {
		writers.Go(func() { harness.Contains(t, writeRecords(admin, "Surveys", `{"score":1}`), `"inserted":1`) })
	}
	writers.Wait()
	harness.Equal(t, fabricRows(admin, `SELECT count(DISTINCT id) n FROM Surveys WHERE score = 1`), `[{"n":6}]`)
}

func TestWriteRecordsToFiles(t *testing.T) {
	t.Parallel()
	files := map[string]string{"tickets": "tickets.csv", "notes": "notes.json", "surveys": "surveys.jsonl"}
	w := writeWorkspace(t, func(table string) string { return "{file: " + files[table] + "}" })
	const top, german = "\ufeffTickets\r\nid;subject;country;cost;due;seen;first_note\r\n", "2;\"Geheim\" ;DE;2,50;31.01.2024;31.01.2024 09:30;2\r\n"
	w.Write("appian/tickets.csv", top+"1;Bonjour;FR;1,5;31.01.2024;;\r\n"+german)
	w.Write("appian/notes.json", `[{"id":1,"ticket":1,"text":"Salut"},{"id":2,"ticket":2,"text":"Geheim"}]`)
	harness.Must(t, os.Chmod(w.Path("appian/tickets.csv"), 0o640))
	// A crash came after the journal, and before this file's rename.
	w.Write("appian/surveys.jsonl", "")
	w.Write("appian/.surveys.jsonl.pending", `{"id":1,"ticket":2,"score":2.5}`+"\n")
	w.Write("appian/.write-records.journal", fmt.Sprintf("[%q,%q]", w.Path("appian/notes.json"), w.Path("appian/surveys.jsonl")))

	server := w.Serve()
	testWrites(t, w, server)
	harness.Equal(t, w.Read("appian/tickets.csv"), top+"1;Bonjour;FR;1,5;;2024-05-01T10:00:00Z;5\r\n"+german+
		"3;\"'=1+1; \"\"é\"\"\";FR;;2024-03-01;2024-03-02T00:00:00Z;\r\n")
	info, err := os.Stat(w.Path("appian/tickets.csv"))
	harness.Must(t, err)
	harness.Equal(t, info.Mode().Perm(), 0o640)
	entries, err := os.ReadDir(w.Path("appian"))
	harness.Must(t, err)
	harness.Equal(t, len(entries), 5)

	// The source decides what is hidden, though no sync has seen this change.
	w.Write("appian/tickets.csv", top+"1;Bonjour;DE;1,5;;;\r\n"+german)
	sales := fabricUser(w, server, "sue", "default", "sales")
	harness.Contains(t, writeRecords(sales, "Tickets", `{"id":1,"country":"FR"}`), "PERMISSION_DENIED")

	w.Write("appian/tickets.csv", top+"1;\"Geheim\r\n")
	harness.Contains(t, writeRecords(server.Connect(), "Tickets", `{"id":1,"country":"FR"}`), "row 3 has a quote that is never closed")
	harness.Contains(t, writeRecords(sales, "Tickets", `{"id":1,"country":"FR"}`), "nothing was written to Tickets, as its source refused")
}
