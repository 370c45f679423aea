package mcpserver

// ObjectServices are what the object tools call.
type ObjectServices struct{}

func (s *Server) objectTools() []*tool { return nil }

func (s *Server) objectResources() []resource { return nil }
