package store

import (
	"context"
	"strconv"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (t *translation) values(condition *tosca.Expr, i string, negated bool) string {
	t.loose = true
	return strconv.FormatBool(!negated)
}

func (e *Env) siftValues(ctx context.Context, condition *tosca.Expr, found []*Found) (passed []*Found, err error) {
	instances, err := e.DecodeFound(ctx, found)
	graph := topology.NewStoredGraph(ctx, e)
	for n := 0; n < len(instances) && err == nil; n++ {
		var verdict tosca.Value
		verdict, err = condition.Eval(tosca.Context{Self: topology.View(graph, topology.Place{Instance: instances[n]}), Filtering: true})
		if verdict.IsTrue() {
			passed = append(passed, found[n])
		}
	}
	return passed, err
}

func (e *Env) listedTypes(ctx context.Context) (types []*tosca.Shape, err error) {
	rows, err := e.read(ctx, "MATCH (t:Type {env: $env}) USING INDEX t:Type(env, digest) WHERE t.digest IS NOT NULL AND t.instantiated RETURN collect(t.digest)", nil)
	if err != nil {
		return nil, err
	}
	shapes, err := e.Shapes(ctx, rows[0].texts(0))
	for _, digest := range rows[0].texts(0) {
		types = append(types, shapes[digest])
	}
	return types, err
}

func valueKeys(capability, name string) (attribute, property string) {
	if capability == "" {
		return "a." + name, "p." + name
	}
	return "ca." + capability + "." + name, "c." + capability + "." + name
}
