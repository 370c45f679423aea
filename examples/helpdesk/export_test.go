package helpdesk

import (
	"maps"
	"slices"
)

// Routes lists what the API serves, as "METHOD /path".
func Routes() []string { return slices.Sorted(maps.Keys(new(desk).routes())) }
