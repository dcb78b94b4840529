package tosca

// Shape is what is known of a node type away from its template: enough to match its instances and
// to read their stored values. Its definitions have no defaults and no validation clauses.
type Shape struct {
	Digest       string
	Lineage      []TypeID // the type, then its ancestors
	Properties   map[string]*Property
	Attributes   map[string]*Property
	Capabilities map[string]*CapabilityShape
}

// CapabilityShape is a capability of a Shape.
type CapabilityShape struct {
	Lineage            []TypeID
	Properties         map[string]*Property
	Attributes         map[string]*Property
	ValidSources       []TypeID
	ValidRelationships []TypeID
}

// Shape is worked out once, on first use.
func (t *NodeType) Shape() *Shape { panic("unwritten") }

// Name is the name of the type.
func (s *Shape) Name() string { return s.Lineage[0].Name }

// Encode gives the stored form, of which Digest is the hash.
func (s *Shape) Encode() []byte { panic("unwritten") }

// DecodeShape reads what Encode wrote.
func DecodeShape(data []byte) (*Shape, error) { panic("unwritten") }
