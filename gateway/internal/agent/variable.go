package agent

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// Type says how an agent is run.
type Type string

// A process agent does one task. A chat agent talks with a person, in sessions.
const (
	Process Type = "process"
	Chat    Type = "chat"
)

// Is reports whether the gateway can run the agent, as one of that type.
func (a *Agent) Is(t Type) bool { return a.Model != "" && cmp.Or(a.Type, Process) == t }

// A Variable is one of an agent's inputs or outputs.
type Variable struct {
	// Type is [Text] if it is empty.
	Type        ValueType `json:"type,omitempty"`
	Description string    `json:"description,omitempty"`
	// Multiple makes it a list.
	Multiple bool `json:"multiple,omitzero"`
	Optional bool `json:"optional,omitzero"`
	// Choices are the only values of a text, if there are any.
	Choices []string `json:"choices,omitempty"`
	// Fields are those of a record. With none, it is any object.
	Fields map[string]Variable `json:"fields,omitempty"`
}

// ValueType is the type of a [Variable].
type ValueType string

// The types. A document and a folder are names that the app documents knows.
const (
	Text     ValueType = "text"
	Integer  ValueType = "integer"
	Decimal  ValueType = "decimal"
	Boolean  ValueType = "boolean"
	Date     ValueType = "date"
	DateTime ValueType = "datetime"
	Record   ValueType = "record"
	Document ValueType = "document"
	Folder   ValueType = "folder"
)

// ValueTypes lists the types.
func ValueTypes() []ValueType {
	return []ValueType{Text, Integer, Decimal, Boolean, Date, DateTime, Record, Document, Folder}
}

// MaxItems bounds a list, and MaxDocuments the documents and folders of one run.
const (
	MaxItems     = 50
	MaxDocuments = 75
)

// Schema returns the JSON Schema of an object of variables.
func Schema(variables map[string]Variable) sdk.JSON {
	encoded, _ := json.Marshal(objectSchema(variables), json.Deterministic(true)) // it holds only text, numbers and lists
	return encoded
}

type schema struct {
	Type        string             `json:"type"`
	Format      string             `json:"format,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitzero"`
	MaxItems    int                `json:"maxItems,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Required    []string           `json:"required,omitempty"`
	Others      *bool              `json:"additionalProperties,omitzero"`
}

func objectSchema(variables map[string]Variable) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, Others: new(false)}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if s.Properties[name] = variables[name].schema(); !variables[name].Optional {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func (v Variable) schema() *schema {
	s, most := &schema{Type: "string", Enum: v.Choices}, MaxItems
	switch v.Type {
	case Integer, Boolean:
		s.Type = string(v.Type)
	case Decimal:
		s.Type = "number"
	case Date:
		s.Format = "date"
	case DateTime:
		s.Format = "date-time"
	case Record:
		if s.Type = "object"; len(v.Fields) > 0 {
			s = objectSchema(v.Fields)
		}
	case Document, Folder:
		s.Description, most = "The name of a "+string(v.Type), MaxDocuments
	default:
	}
	if v.Multiple {
		s = &schema{Type: "array", Items: s, MaxItems: most}
	}
	s.Description = cmp.Or(v.Description, s.Description)
	return s
}
