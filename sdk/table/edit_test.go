package table_test

import (
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/sdk/table"
)

// edit sets the first row's n, and adds a row with a name.
func edit(name, text, added string, options table.Options) string {
	e, err := table.Edit(name, []byte(text), options)
	if err != nil {
		return "!" + err.Error()
	}
	if e.Len() > 0 {
		e.Set(0, "N", table.Decimal, table.Cell{Text: "1.125", Form: table.Number})
	}
	e.Set(e.Append(), "name", table.Text, table.Cell{Text: added, Form: table.String})
	data, _, err := e.Save()
	if err != nil {
		return "!" + err.Error()
	}
	return string(data)
}

func TestEditKeepsTheRest(t *testing.T) {
	for _, c := range []struct{ name, text, added, want string }{
		{"t.csv", "\ufeffTitle\r\n\r\nname;n;\r\n\"A\" ;2,5;\r\n\r\n B;3;", "x;y", "\ufeffTitle\r\n\r\nname;n;\r\n\"A\" ;1,1250;\r\n\r\n B;3;\r\n\"x;y\";;\r\n"},
		{"t.csv", "sep=|\nname|n\nA\n", "=1+1", "sep=|\nname|n\nA|1.125\n'=1+1|\n"},
		{"t.csv", utf16("name\tn\n\"a\nb\"\t1\n"), " é\"", utf16("name\tn\n\"a\nb\"\t1.125\n\" é\"\"\"\t\n")},
		{"t.csv", "name,n\nA,1\nB,2\nTotal,3\n", "x", "!row 4 is a total"},
		{"t.json", "{\"rows\": [\n  {\"n\": 1, \"x\": [ 1 ]},\n  {\"n\": 2.0}\n], \"z\": 1}", "\"",
			"{\"rows\": [\n  {\"n\": 1.125, \"x\": [ 1 ]},\n  {\"n\": 2.0},\n  {\"name\": \"\\\"\"}\n], \"z\": 1}"},
		{"t.json", " []\n", "x", " [{\"name\": \"x\"}]\n"},
		{"t.jsonl", "{\"name\":\"A\"}\r\n", "x", "{\"name\":\"A\", \"N\": 1.125}\r\n{\"name\": \"x\"}\r\n"},
	} {
		check(t, c.text, edit(c.name, c.text, c.added, table.Options{}), c.want)
	}
	check(t, "gzip", show(table.Read("t.csv", []byte(edit("t.csv.gz", gzipped("name,n\nA,1\n"), "x", table.Options{})), table.Options{})),
		"name:text,n:decimal|A,1.125|x,")
	check(t, "a null", edit("t.csv", "name,n\nA,1\n", "NA", table.Options{Nulls: []string{"NA"}}), `!"NA" would be read back as ""`)
	latin := table.Options{Encoding: "windows-1252"}
	check(t, "latin", edit("t.csv", "name,n\n\xe9,1\n", "ë", latin), "name,n\n\xe9,1.125\n\xeb,\n")
	check(t, "not latin", edit("t.csv", "name,n\n\xe9,1\n", "雪", latin), "!the encoding windows-1252 lacks")
}

// Save reads the file back, so any text that it accepts has stayed as it was.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{"'=1", "''-", `="7"`, "\"a\",b\r\n", "\u00a0x", "@x\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		e, err := table.Edit("t.csv", []byte("id,name\n1,a\n2,b\n"), table.Options{})
		must(t, err)
		e.Set(0, "name", table.Text, table.Cell{Text: text + ".", Form: table.String})
		if _, _, err := e.Save(); err != nil && !strings.Contains(text, "\x00") {
			t.Error(err)
		}
	})
}
