package mcpserver

// WorkflowServices are what the workflow tools call.
type WorkflowServices struct{}

func (s *Server) workflowTools() []*tool { return nil }

func (s *Server) workflowResources() []resource { return nil }
