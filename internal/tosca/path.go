package tosca

import (
	"errors"
	"fmt"
	"slices"
)

// The keywords of a TOSCA path. HOST is from TOSCA 1.x.
const (
	KeySelf         = "SELF"
	KeySource       = "SOURCE"
	KeyTarget       = "TARGET"
	KeyCapability   = "CAPABILITY"
	KeyRelationship = "RELATIONSHIP"
	KeyHost         = "HOST"
	KeyAll          = "ALL"
)

// Path is the arguments of $get_property and its kin: a way to an entity, and what to read there.
type Path struct {
	Start string // the name of a template, or empty for SELF
	Index int    // of the instance to start from
	Moves []Move
	Name  string
	Keys  []Value // into the value
}

// Move is one step of a Path.
type Move struct {
	Way   Way
	Name  string
	Index int
}

// ParsePath reads a TOSCA path. CAPABILITY is followed by a name only where it leads from a node,
// so the caller says whether the path starts at a relationship. An unknown argument is taken as an
// index where one may stand. SELF may be left out before SOURCE, TARGET and HOST.
func ParsePath(args []Value, fromRelationship bool) (path Path, err error) {
	p := pathParser{rest: args, atRelationship: fromRelationship}
	switch p.keyword() {
	case KeySelf:
		p.rest = p.rest[1:]
	case KeySource, KeyTarget, KeyHost:
	default:
		path.Start = p.name("the name of a template, or SELF")
		path.Index = p.index()
	}
	for p.err == nil {
		move, ok := p.move()
		if !ok {
			break
		}
		path.Moves = append(path.Moves, move)
		p.atRelationship = move.Way == ToOutgoing || move.Way == ToIncoming
		p.atCapability = move.Way == ToCapability
	}
	path.Name = p.name("the name of a value")
	path.Keys = p.rest
	return path, p.err
}

type pathParser struct {
	rest                         []Value
	atRelationship, atCapability bool
	err                          error
}

// keyword is the next word, unless that is the last, which always names a value.
func (p *pathParser) keyword() string {
	if len(p.rest) < 2 || p.rest[0].kind != String {
		return ""
	}
	return p.rest[0].text
}

func (p *pathParser) name(wanted string) string {
	switch {
	case p.err != nil:
		return ""
	case len(p.rest) == 0:
		p.err = fmt.Errorf("the path ends where it needs %s", wanted)
		return ""
	case p.rest[0].IsSecret():
		p.err = fmt.Errorf("a secret cannot be %s", wanted)
	case p.rest[0].nested != nil:
		p.err = fmt.Errorf("the path has %s where it needs %s", p.rest[0].Quoted(), wanted)
	}
	name := p.rest[0].Reveal()
	p.rest = p.rest[1:]
	return name
}

func (p *pathParser) index() int {
	if len(p.rest) < 2 {
		return 0
	}
	next := p.rest[0]
	index, valid := next.index()
	switch {
	case p.keyword() == KeyAll:
		index = All
	case next.kind == Integer && !valid:
		p.err = fmt.Errorf("the index %s is negative", next)
	case next.kind != Integer && next.IsKnown():
		return 0
	}
	p.rest = p.rest[1:]
	return index
}

func (p *pathParser) move() (Move, bool) {
	word := p.keyword()
	if !slices.Contains([]string{KeySource, KeyTarget, KeyHost, KeyCapability, KeyRelationship}, word) {
		return Move{}, false
	}
	p.rest = p.rest[1:]
	switch {
	case word == KeySource:
		return Move{Way: ToSource}, true
	case word == KeyTarget:
		return Move{Way: ToTarget}, true
	case word == KeyHost:
		return Move{Way: ToHost}, true
	case word == KeyCapability && (p.atRelationship || len(p.rest) == 1):
		return Move{Way: ToCapability}, true
	case word == KeyCapability:
		return Move{Way: ToCapability, Name: p.name("the name of a capability")}, true
	case p.atCapability:
		return Move{Way: ToIncoming, Index: p.index()}, true
	default:
		return Move{Way: ToOutgoing, Name: p.name("the name of a requirement"), Index: p.index()}, true
	}
}

// ReadingOf says what a function reads at the end of its path, if it takes one.
func ReadingOf(function string) (Reading, bool) {
	switch function {
	case "get_property":
		return ReadProperty, true
	case "get_attribute":
		return ReadAttribute, true
	case "available_allocation":
		return ReadAvailable, true
	case "get_artifact":
		return ReadArtifact, true
	default:
		return 0, false
	}
}

func alongPath(reading Reading) func([]Value, *Context) (Value, error) {
	return func(args []Value, in *Context) (Value, error) {
		path, err := ParsePath(args, false)
		if err != nil {
			return Value{}, err
		}
		entities, err := path.start(in)
		if err != nil {
			return Value{}, err
		}
		if len(entities) > 0 && len(path.Moves) > 0 && path.Moves[0].Way == ToCapability && path.Moves[0].Name != "" {
			// Only a relationship has a target.
			target, err := entities[0].Follow(ToTarget, "", 0)
			if err == nil && len(target) > 0 {
				path, err = ParsePath(args, true)
			}
			if err != nil {
				return Value{}, err
			}
		}
		return path.Read(reading, entities)
	}
}

func (p Path) start(in *Context) ([]Entity, error) {
	switch {
	case p.Start == "" && in.Self != nil:
		return []Entity{in.Self}, nil
	case p.Start != "" && in.Scope != nil:
		return in.Scope.Nodes(p.Start, p.Index)
	default:
		return nil, ErrNotYetKnown
	}
}

// maxPathWidth bounds a path that fans out with ALL at several steps.
const maxPathWidth = 1 << 20

// Follow makes the path's moves from the given entities, and returns where they end.
func (p Path) Follow(entities []Entity) ([]Entity, error) {
	for _, move := range p.Moves {
		var next []Entity
		for _, entity := range entities {
			reached, err := entity.Follow(move.Way, move.Name, move.Index)
			if err != nil {
				return nil, err
			}
			if next = append(next, reached...); len(next) > maxPathWidth {
				return nil, fmt.Errorf("the path reaches more than %d places", maxPathWidth)
			}
		}
		entities = next
	}
	return entities, nil
}

// Read follows the path from the given entities. With ALL in it, the result is a list of the values
// that are there; otherwise it is the first one found, which is how HOST searches.
func (p Path) Read(reading Reading, from []Entity) (Value, error) {
	entities, err := p.Follow(from)
	if err != nil {
		return Value{}, err
	}
	all := p.Index == All || slices.ContainsFunc(p.Moves, func(m Move) bool { return m.Index == All })
	var found []Value
	for _, entity := range entities {
		v, err := p.readAt(entity, reading)
		switch {
		case err != nil:
			return Value{}, err
		case v.IsAbsent():
		case !all:
			return v, nil
		default:
			found = append(found, v)
		}
	}
	if all {
		return ListValue(found...), nil
	}
	return Value{}, nil
}

func (p Path) readAt(entity Entity, reading Reading) (Value, error) {
	v, err := entity.Read(reading, p.Name)
	if err != nil || reading == ReadArtifact { // TOSCA 1.x has more arguments, on where to put it
		return v, err
	}
	if !v.IsAbsent() || len(p.Keys) == 0 || p.Keys[0].kind != String || p.Keys[0].IsSecret() {
		return v.Dig(p.Keys...), nil
	}
	// TOSCA 1.x names a capability or a requirement with no keyword before it.
	for _, moves := range [][]Move{
		{{Way: ToCapability, Name: p.Name}},
		{{Way: ToOutgoing, Name: p.Name}, {Way: ToCapability}},
		{{Way: ToOutgoing, Name: p.Name}, {Way: ToTarget}},
	} {
		inner := Path{Moves: moves, Name: p.Keys[0].text, Keys: p.Keys[1:]}
		if v, err = inner.Read(reading, []Entity{entity}); err != nil || !v.IsAbsent() {
			break
		}
	}
	return v, err
}

func getInput(args []Value, in *Context) (Value, error) {
	if in.Scope == nil {
		return Unknown(), nil
	}
	if args[0].IsSecret() {
		return Value{}, errors.New("a secret cannot be the name of an input")
	}
	v, err := in.Scope.Input(args[0].Reveal())
	return v.Dig(args[1:]...), err
}

func validatedValue(keys []Value, in *Context) (Value, error) {
	if in.Value.IsAbsent() {
		return Value{}, errors.New("it stands only in a validation clause")
	}
	return in.Value.Dig(keys...), nil
}

func ownIndex(reading Reading) func([]Value, *Context) (Value, error) {
	return func(_ []Value, in *Context) (Value, error) {
		if in.Self == nil {
			return Unknown(), nil
		}
		return in.Self.Read(reading, "")
	}
}

func nodesOfType(args []Value, in *Context) (Value, error) {
	if in.Scope == nil {
		return Unknown(), nil
	}
	var names []Value
	for _, name := range in.Scope.NodesOfType(args[0].Reveal()) {
		names = append(names, StringValue(name))
	}
	return ListValue(names...), nil
}
