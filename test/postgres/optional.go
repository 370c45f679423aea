//go:build !integration

package postgres

// Required says whether tests run on PostgreSQL as well: they do under the build
// tag integration.
const Required = false
