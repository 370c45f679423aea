package source_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/fabric/sandbox"
	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/source"
	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/tool"
	"github.com/patchbay-gateway/patchbay/sdk/table"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB) *sql.Conn {
	db, err := sandbox.Open(t.Context())
	must(t, err)
	conn, err := db.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { conn.Close(); db.Close() })
	return conn
}

func TestParquet(t *testing.T) {
	env, conn := tool.Env{Dir: filepath.Join(t.TempDir(), "year=2024")}, connect(t)
	must(t, os.Mkdir(env.Dir, 0o700))
	s := source.Settings{File: "o'[1].parquet", Types: map[string]table.Kind{"ZIP": table.Text}}
	_, err := conn.ExecContext(t.Context(), `COPY (SELECT 1::TINYINT id, 501 zip, 0.1::FLOAT weight, 1.25::DECIMAL(5,2) price, [1, 2] list,
		TIMESTAMPTZ '2024-01-31 10:00:00+01' seen, encode('é') bytes FROM range(2)) TO `+sandbox.Literal(s.Path(env)))
	must(t, err)
	loaded, err := s.Load(t.Context(), env, nil, conn, "t")
	must(t, err)
	var row string
	must(t, conn.QueryRowContext(t.Context(), `SELECT to_json(t)::VARCHAR FROM t`).Scan(&row))
	if want := `{"id":1,"zip":"501","weight":0.1,"price":1.2500,"list":"[1,2]","seen":"2024-01-31 09:00:00","bytes":"é"}`; row != want || loaded.Rows != 2 {
		t.Errorf("got %d rows like %s, want 2 like %s", loaded.Rows, row, want)
	}
	s.RowLimit = 1
	if _, err := s.Load(t.Context(), env, nil, conn, "u"); err == nil || !strings.Contains(err.Error(), "limit of 1 rows") {
		t.Errorf("past the limit: %v", err)
	}
}

// TestParquetThroughTheGateway is here, as only this plugin has the means to write Parquet.
func TestParquetThroughTheGateway(t *testing.T) {
	binaries, err := harness.Build("appian")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(binaries) })
	w := harness.NewWorkspace(t, harness.Files{"appian/appian.yaml": `
record_types:
  Orders: {source: {file: orders.parquet, types: {count: integer}}, primary_key: id}
  Rounded: {source: {file: orders.parquet, types: {price: integer}}}
`})
	_, err = connect(t).ExecContext(t.Context(), `COPY (FROM (VALUES (1, 0.1, 2::DOUBLE, DATE '2024-02-01'), (2, 0.2, NULL, NULL))
		t(id, price, count, day)) TO `+sandbox.Literal(w.Path("appian/orders.parquet")))
	must(t, err)
	const query = "appian_data_fabric_sql_query"
	admin := w.Serve().Connect()
	harness.Equal(t, admin.Call(query, `{"query":"SELECT sum(price) s, median(price) m, typeof(max(count)) c, max(day) d FROM Orders"}`).Get("results").Raw,
		`[{"s":0.3,"m":0.15,"c":"BIGINT","d":"2024-02-01"}]`)
	harness.Contains(t, admin.Fail("UNSUPPORTED", query, `{"query":"FROM Rounded"}`).Get("error.message").Str, `column "price": 0.1 is not of type integer`)
}

func TestCheck(t *testing.T) {
	for want, s := range map[string]source.Settings{
		"s: needs exactly one of file, postgres and app": {File: "a.csv", App: "a", OperationID: "b"},
		"s: postgres needs either table or query":        {Postgres: "postgres://localhost/a"},
		"s.postgres: is not a valid connection string":   {Postgres: "postgres://u:swordfish@localhost:port/a", Table: "t"},
		"s: app needs operationId":                       {App: "a"},
		`s.types.a: "int" is not one of [text integer`:   {File: "a.csv", Types: map[string]table.Kind{"a": "int"}},
		`s.decimal: ";" is not`:                          {File: "a.csv", Options: table.Options{Decimal: ";"}},
	} {
		if err := s.Check("s"); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	env, s := tool.Env{Dir: t.TempDir()}, source.Settings{File: "a.csv"}
	must(t, os.WriteFile(s.Path(env), []byte("a\n1\n"), 0o600))
	first := s.Fingerprint(env)
	if first == "" || s.Fingerprint(env) != first {
		t.Errorf("an unchanged file has %q, then %q", first, s.Fingerprint(env))
	}
	// The new file has the same size and time.
	info, err := os.Stat(s.Path(env))
	must(t, err)
	next := s.Path(env) + ".new"
	must(t, os.WriteFile(next, []byte("a\n2\n"), 0o600))
	must(t, os.Chtimes(next, info.ModTime(), info.ModTime()))
	must(t, os.Rename(next, s.Path(env)))
	if s.Fingerprint(env) == first {
		t.Error("a replaced file has the same fingerprint")
	}
}

func BenchmarkLoadMillionRows(b *testing.B) {
	env, s, conn := tool.Env{Dir: b.TempDir()}, source.Settings{File: "a.csv"}, connect(b)
	data := []byte("id,customer,amount,placed\n")
	for i := range 1_000_000 {
		data = fmt.Appendf(data, "%d,Customer %d,%d.%02d,2024-03-%02d\n", i, i%5000, i%900, i%100, 1+i%28)
	}
	must(b, os.WriteFile(s.Path(env), data, 0o600))
	for b.Loop() {
		_, err := s.Load(b.Context(), env, nil, conn, "t")
		must(b, err)
		_, err = conn.ExecContext(b.Context(), "DROP TABLE t")
		must(b, err)
	}
}
