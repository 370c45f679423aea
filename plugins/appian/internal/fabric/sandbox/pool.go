package sandbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// queryMemory is what the queries of one database may use beside its copies.
	queryMemory = 1 << 30
	// The pool keeps so many idle databases, with so many bytes of copies, for so long.
	maxDatabases = 32
	maxCopies    = 2 << 30
	maxIdle      = 10 * time.Minute
	// maxRunning queries run at once, and the others wait.
	maxRunning = 8
)

// A Table is a file's records, as far as one caller may see them.
type Table struct {
	Name string
	// File is a DuckDB database, and Version tells its contents apart.
	File    string
	Version int64
	Columns []string
	// Partial says that the file holds more than the caller may see.
	Partial bool
	// Where, if set, keeps some of the rows. It may use Arguments as named
	// parameters, and select from the whole of the tables in Reads.
	Where     string
	Arguments map[string]any
	Reads     []Table
}

// A Pool keeps locked databases. Callers who see the same data share one.
type Pool struct {
	running chan struct{}

	mu sync.Mutex
	// kept has the most recently used database last.
	kept []*database
}

type database struct {
	key    string
	tables []Table

	// ready is closed when db and err are set.
	ready chan struct{}
	db    *sql.DB
	err   error

	// These belong to the pool's mutex. References count the pool's own.
	references int
	bytes      int64
	used       time.Time
}

// NewPool returns an empty pool.
func NewPool() *Pool { return &Pool{running: make(chan struct{}, maxRunning)} }

// Use calls a function with a session in which only the tables exist. It returns
// when ctx ends, even if DuckDB is in a step that cannot be interrupted.
func Use[T any](ctx context.Context, p *Pool, tables []Table, use func(context.Context, *Session) (T, error)) (result T, _ error) {
	select {
	case p.running <- struct{}{}:
	case <-ctx.Done():
		return result, explain(ctx, ctx.Err())
	}
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	ctx, stop := watchMemory(ctx)
	go func() {
		defer func() { stop(); <-p.running }()
		var o outcome
		o.err = p.use(ctx, tables, func(s *Session) (err error) { o.value, err = use(ctx, s); return err })
		done <- o
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.value, o.err
	default:
		return result, explain(ctx, ctx.Err())
	}
}

func (p *Pool) use(ctx context.Context, tables []Table, use func(*Session) error) error {
	d, err := p.acquire(tables)
	if err != nil {
		return err
	}
	defer p.release(d)
	select {
	case <-d.ready:
	case <-ctx.Done():
		return explain(ctx, ctx.Err())
	}
	if d.err != nil {
		return d.err
	}
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return explain(ctx, err)
	}
	defer conn.Close()
	return use(&Session{conn})
}

func (p *Pool) acquire(tables []Table) (*database, error) {
	tables = slices.SortedFunc(slices.Values(tables), func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	key, err := json.Marshal(tables, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("identify the tables: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var d *database
	if i := slices.IndexFunc(p.kept, func(d *database) bool { return d.key == string(key) }); i >= 0 {
		d = p.kept[i]
		p.kept = slices.Delete(p.kept, i, i+1)
	} else {
		// One reference is the pool's, and one the builder's.
		d = &database{key: string(key), tables: tables, ready: make(chan struct{}), references: 2}
		go p.build(d)
	}
	p.kept = append(p.kept, d)
	d.references++
	d.used = time.Now()
	return d, nil
}

func (p *Pool) release(d *database) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d.release()
}

func (d *database) release() {
	if d.references--; d.references == 0 && d.db != nil {
		go d.db.Close()
	}
}

// buildTimeout ends a copy. It goes on when its first caller gives up, so that a
// second attempt finds it done.
const buildTimeout = 5 * time.Minute

func (p *Pool) build(d *database) {
	ctx, cancel := context.WithTimeout(context.Background(), buildTimeout)
	defer cancel()
	var bytes int64
	if d.db, d.err = Open(ctx); d.err == nil {
		bytes, d.err = fill(ctx, d.db, d.tables)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.bytes = bytes
	close(d.ready)
	var total int64
	for _, kept := range p.kept {
		total += kept.bytes
	}
	count := len(p.kept)
	p.drop(func(kept *database) bool {
		if kept == d {
			return d.err != nil
		}
		if count <= maxDatabases && total <= maxCopies {
			return false
		}
		count, total = count-1, total-kept.bytes
		return true
	})
	d.release()
}

// drop lets go of the databases that match, from the oldest on.
func (p *Pool) drop(match func(*database) bool) {
	p.kept = slices.DeleteFunc(p.kept, func(d *database) bool {
		if !match(d) {
			return false
		}
		d.release()
		return true
	})
}

// Forget closes the databases that hold a file's data, once their queries have ended.
func (p *Pool) Forget(file string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	from := func(t Table) bool { return t.File == file }
	p.drop(func(d *database) bool {
		return slices.ContainsFunc(d.tables, func(t Table) bool { return from(t) || slices.ContainsFunc(t.Reads, from) })
	})
}

// Sweep closes the databases that have been idle for long.
func (p *Pool) Sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(func(d *database) bool { return time.Since(d.used) > maxIdle })
}

// A CopyError says that a partial table could not be made. Its cause may quote
// rows that the caller must not see.
type CopyError struct {
	Table string
	Cause error
}

func (e *CopyError) Error() string { return "the security rules of " + e.Table + " cannot be applied" }

// fill gives a database its tables and locks it. A whole table is read where it lies;
// of a partial one, a copy is kept. It returns the size of the copies.
func fill(ctx context.Context, db *sql.DB, tables []Table) (bytes int64, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var script strings.Builder
	script.WriteString(searchMacro)
	for i, table := range tables {
		if table.Partial {
			if err := copyTable(ctx, conn, table); err != nil {
				return 0, &CopyError{table.Name, err}
			}
			continue
		}
		script.WriteString(expose(table, "memory", fmt.Sprint("$file", i)))
	}
	script.WriteString(`SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()`)
	if err := conn.QueryRowContext(ctx, script.String()).Scan(&bytes); err != nil {
		return 0, fmt.Errorf("open the synced data: %w", err)
	}
	// A session's variables must not reach the next one.
	db.SetMaxIdleConns(0)
	_, err = conn.ExecContext(ctx, fmt.Sprintf(`SET memory_limit = '%dB'; %s`, bytes+queryMemory, lock))
	return bytes, err
}

// expose returns the statements that show a whole table in a catalog.
func expose(table Table, catalog, alias string) string {
	return Attach(table.File, alias) + fmt.Sprintf("CREATE VIEW %s.main.%s AS FROM %s.main.%s;", catalog, Quote(table.Name), Quote(alias), Records)
}

// copyTable leaves no trace of the files that it reads.
func copyTable(ctx context.Context, conn *sql.Conn, table Table) error {
	before, after := `ATTACH ':memory:' AS "$whole"; USE "$whole";`, `USE memory; DETACH "$whole";`
	for i, read := range append([]Table{table}, table.Reads...) {
		alias := fmt.Sprint("$read", i)
		before += expose(read, `"$whole"`, alias)
		after += "DETACH " + Quote(alias) + ";"
	}
	statement := fmt.Sprintf("CREATE TABLE memory.main.%s AS SELECT %s FROM %[1]s", Quote(table.Name), QuoteAll(table.Columns))
	if table.Where != "" {
		statement += " WHERE " + table.Where
	}
	var arguments []any
	for name, value := range table.Arguments {
		arguments = append(arguments, sql.Named(name, value))
	}
	if _, err := conn.ExecContext(ctx, before+statement, arguments...); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, after)
	return err
}
