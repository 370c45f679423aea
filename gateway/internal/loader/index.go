package loader

import (
	"context"

	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/gateway/internal/search"
)

func (l *Loader) index(ctx context.Context, app *catalog.App) error {
	if l.Index == nil {
		return nil
	}
	return l.Index.Put(ctx, search.Group{
		Name: app.Name, Title: app.About.Title, Version: app.Version,
		Documents: func() ([]search.Document, error) { return documents(app) },
	})
}

func documents(app *catalog.App) ([]search.Document, error) {
	documents := make([]search.Document, len(app.Actions))
	for i, action := range app.Actions {
		detail, err := action.ReadDetail()
		if err != nil {
			return nil, err
		}
		fields, _ := detail.Signature.Names()
		documents[i] = search.Document{
			ID: action.ID, Title: action.Summary, Text: detail.Description, Route: detail.Route,
			Resource: action.Resource, Type: action.Type, Tags: detail.Tags, Fields: fields,
			Rating: action.Rating, Deprecated: action.Deprecated,
		}
	}
	return documents, nil
}
