package mcpserver

// WorkflowServices are what the workflow tools call.
type WorkflowServices struct{ DefinitionServices }

func (s *Server) workflowTools() []*tool { return s.definitionTools() }

func (s *Server) workflowResources() []resource { return s.definitionResources() }
