package fabric

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/fabric/sandbox"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// Source says where a record type's rows come from.
type Source struct {
	File string `json:"file"`
	App  string `json:"app"`
}

func checkSource(s Source) error {
	if s.File == "" {
		return errors.New(".file: is needed")
	}
	return nil
}

// read loads a type's source into the connection's table of records.
func (f *Fabric) read(ctx context.Context, conn *sql.Conn, _ sdk.Host, t *recordType) error {
	_, err := conn.ExecContext(ctx, "CREATE TABLE "+sandbox.Records+" AS FROM "+sandbox.Literal(filepath.Join(f.env.Dir, t.Source.File)))
	return err
}
