package schema

import (
	"cmp"
	"slices"

	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/plan"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/source"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/tree"
)

const (
	// maxXMLNodes bounds the schemas whose XML Objects one body's plan records.
	maxXMLNodes = 5_000
	// xmlRepeats is how often a schema that contains itself is followed.
	xmlRepeats = 3
)

// XML returns how a body's schema is written as XML. The root element is named
// after the schema's definition, unless an XML Object names it.
func (c *Converter) XML(n tree.Node) *plan.XML {
	type job struct {
		node    tree.Node
		xml     *plan.XML
		parents []tree.Node
	}
	root := &plan.XML{}
	// Breadth first, so that the limit cuts the deepest levels.
	jobs := []job{{node: n, xml: root}}
	for i := 0; i < len(jobs); i++ {
		j := jobs[i]
		c.describeXML(j.node, j.xml)
		end, _ := c.files.Follow(j.node)
		repeats := len(j.parents) - len(slices.DeleteFunc(slices.Clone(j.parents), func(p tree.Node) bool { return p == end }))
		if repeats >= xmlRepeats || len(jobs) > maxXMLNodes {
			continue
		}
		parents := append(slices.Clip(j.parents), end)
		if items := c.Keyword(j.node, "items"); items.Exists() {
			j.xml.Items = &plan.XML{}
			jobs = append(jobs, job{items, j.xml.Items, parents})
		}
		j.xml.Properties = map[string]*plan.XML{}
		for _, field := range c.Fields(j.node) {
			j.xml.Properties[field.Name] = &plan.XML{}
			jobs = append(jobs, job{field.Value, j.xml.Properties[field.Name], parents})
		}
	}
	if ref := source.Ref(n); ref.Exists() {
		root.Name = cmp.Or(root.Name, nameIn(ref.Text()))
	}
	return prune(root)
}

func (c *Converter) describeXML(n tree.Node, x *plan.XML) {
	object := c.Keyword(n, "xml")
	nodeType := object.Get("nodeType").Text()
	x.Name, x.Namespace, x.Prefix = object.Get("name").Text(), object.Get("namespace").Text(), object.Get("prefix").Text()
	x.Attribute = object.Get("attribute").True() || nodeType == "attribute"
	x.Text = object.Get("x-text").True() || nodeType == "text" || nodeType == "cdata"
	x.Wrapped = object.Get("wrapped").True() || nodeType == "element" && c.Type(n) == "array"
}

// prune drops the nodes that say nothing beyond the defaults.
func prune(x *plan.XML) *plan.XML {
	if x == nil {
		return nil
	}
	x.Items = prune(x.Items)
	for name, property := range x.Properties {
		if prune(property) == nil {
			delete(x.Properties, name)
		}
	}
	if x.Name+x.Namespace+x.Prefix == "" && !x.Attribute && !x.Text && !x.Wrapped && x.Items == nil && len(x.Properties) == 0 {
		return nil
	}
	return x
}
