package topology

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Address names an instance: shop/web[2], or shop/db[0]/engine[0] inside a substituted node.
type Address struct {
	Service string
	Path    NodePath
	Index   int
}

// NodePath names a node template within a service: web, or db[0]/engine inside a substituted node.
type NodePath string

// MaxNameLength is the most bytes in the name of a service or a node.
const MaxNameLength = 200

// CheckName says why a service or a node cannot have this name, which must fit in an address.
func CheckName(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("the name is empty")
	case len(name) > MaxNameLength:
		return fmt.Errorf("the name %.40q… is longer than %d bytes", name, MaxNameLength)
	case strings.ContainsAny(name, "/[]") || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %q has a slash, a square bracket or a control character", name)
	}
	return nil
}

// ParseAddress reads the printed form. A last index that is left out is 0.
func ParseAddress(text string) (Address, error) {
	service, rest, _ := strings.Cut(text, "/")
	address, ok := within(service, rest)
	if !ok || CheckName(service) != nil {
		return Address{}, fmt.Errorf("%q is not an address such as shop/web[0]", text)
	}
	return address, nil
}

func within(service, text string) (Address, bool) {
	address := Address{Service: service, Path: NodePath(text)}
	if open := strings.LastIndexByte(text, '['); open >= 0 && strings.HasSuffix(text, "]") {
		index, err := strconv.ParseUint(text[open+1:len(text)-1], 10, 31)
		if err != nil {
			return address, false
		}
		address.Path, address.Index = NodePath(text[:open]), int(index)
	}
	return address, CheckName(address.Path.Name()) == nil
}

func (a Address) String() string { return a.Service + "/" + a.Local() }

// Local is the address without its service.
func (a Address) Local() string { return string(a.Path) + "[" + strconv.Itoa(a.Index) + "]" }

// Inner is the path of a node inside this substituted instance.
func (a Address) Inner(node string) NodePath { return NodePath(a.Local() + "/" + node) }

// Outer is the substituted instance that this one is inside, if any.
func (a Address) Outer() (Address, bool) {
	slash := strings.LastIndexByte(string(a.Path), '/')
	if slash < 0 {
		return Address{}, false
	}
	return within(a.Service, string(a.Path[:slash]))
}

// Outermost is the address itself, or the top-level instance that it is inside.
func (a Address) Outermost() Address {
	first, _, nested := strings.Cut(string(a.Path), "/")
	if nested {
		a, _ = within(a.Service, first)
	}
	return a
}

// Compare orders addresses by service, node and index.
func (a Address) Compare(b Address) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Index, b.Index))
}

// Name is the name of the node template.
func (p NodePath) Name() string { return string(p[strings.LastIndexByte(string(p), '/')+1:]) }

// Inside reports whether the node is inside the substituted instance, at any depth.
func (p NodePath) Inside(outer Address) bool { return strings.HasPrefix(string(p), outer.Local()+"/") }
