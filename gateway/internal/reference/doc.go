// Package reference has the tests that keep docs/reference the same as the code.
package reference

//go:generate go test -count=1 . -update
