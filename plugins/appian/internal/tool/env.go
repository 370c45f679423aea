package tool

// An Env says where the parts of the plugin find and keep their files.
//
// Their definitions are read by package yamlfile, which goes by json tags, and come
// with each ${VAR} expanded. An edit starts a new process, which overlaps with the
// old one. A fault in a definition starts with its path of keys, as in
// "record_types.Orders.primary_key: ...", and several are joined with errors.Join.
type Env struct {
	// Dir is the absolute path of the appian folder, to which files are relative.
	Dir string
	// Cache is a private folder that outlasts the process. Replicas do not share it.
	Cache string
}
