package ingest

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

const maxUnits = 10_000

// unitTable is a scalar type as it is written, which its derived types add to.
type unitTable struct {
	number          *tosca.DataType
	units, prefixes map[string]float64
}

func (d *decl) readUnits() {
	f, t := d.file, d.data
	before := f.mistakes
	own := get(d.body, "units", "prefixes", "canonical_unit", "data_type")
	switch {
	case t.Kind != tosca.Scalar:
		if own != nil && d.lost == nil {
			f.errorf(own, "only a type that derives from scalar has units, prefixes, a canonical_unit or a data_type")
		}
		return
	case t.Units != nil && own == nil:
		d.units = d.parent.units
		return
	case t.Units == nil:
		f.need(d.name, d.body, "units")
	}
	d.readNumberType()
	d.units.units = f.multipliers(get(d.body, "units"), d.units.units, d.units.number)
	d.units.prefixes = f.multipliers(get(d.body, "prefixes"), d.units.prefixes, d.units.number)
	units := &tosca.Units{Integer: d.units.number.Kind == tosca.Integer, IgnoreCase: t.Units != nil && t.Units.IgnoreCase}
	units.Multipliers = d.spellOut()
	if f.mistakes == before {
		units.Canonical = d.canonicalUnit(units.Multipliers)
	}
	if t.Units = units; f.mistakes != before {
		t.Kind, t.Units = tosca.Absent, nil // so that its values are not reported too
	}
}

func (d *decl) readNumberType() {
	f, t := d.file, d.data
	inherited := t.Units != nil
	if d.units = d.parent.units; d.units.number == nil {
		d.units.number = tosca.Builtin("float")
		if inherited {
			if d.units.units = t.Units.Multipliers; t.Units.Integer {
				d.units.number = tosca.Builtin("integer")
			}
		}
	}
	name := get(d.body, "data_type")
	switch number := f.dataType(name); {
	case number == nil:
	case number.Kind != tosca.Integer && number.Kind != tosca.Float:
		f.errorf(name, "the data_type of a scalar is integer or float, or derives from one; %s does not", number)
	case inherited && number.TypeID != d.units.number.TypeID:
		f.errorf(name, "a derived scalar type cannot change its data_type from %s", d.units.number).definedAt(d.parent.info.Position)
	case !inherited:
		d.units.number = number
		t.Validation = slices.Concat(t.Validation, number.Validation)
	}
}

func (f *file) multipliers(n *yaml.Node, inherited map[string]float64, number *tosca.DataType) map[string]float64 {
	table := cloned(inherited)
	if !f.wantMap(n, "a table of multipliers") {
		return table
	}
	if len(n.Content) == 0 {
		f.errorf(n, "a table of multipliers cannot be empty")
	}
	for name, value := range entries(n) {
		v, err := (&tosca.Property{Type: number}).Accept(plainValue(value), tosca.Context{})
		multiplier, _ := v.Number()
		before, known := inherited[name.Value]
		switch {
		case !isText(name) || strings.ContainsFunc(name.Value, unicode.IsSpace):
			f.errorf(name, "a unit or a prefix is a string with no spaces, not %s", describe(name))
		case err != nil:
			f.errorf(value, "the multiplier of %q: %v", name.Value, err)
		case !(multiplier > 0) || math.IsInf(multiplier, 0):
			f.errorf(value, "the multiplier of %q must be above zero and finite", name.Value)
		case known && before != multiplier:
			f.errorf(value, "a derived scalar type cannot change the multiplier of %q from %v", name.Value, before)
		}
		table[name.Value] = multiplier
	}
	return table
}

// spellOut puts each prefix before each unit. The standard allows prefixes only with one unit, and
// its test suite only if one prefix has the multiplier one. The standard's own example and files in
// the field break those rules with tables of whole multiples, so those get a warning.
func (d *decl) spellOut() map[string]float64 {
	f, table, prefixes := d.file, d.units, get(d.body, "prefixes")
	if len(table.units)*len(table.prefixes) > maxUnits {
		f.errorf(d.name, "the units and prefixes make more than the limit of %d units", maxUnits)
		return nil
	}
	factors := slices.Sorted(maps.Values(table.prefixes))
	hasOne := slices.Contains(factors, 1)
	if prefixes != nil && len(factors) > 0 {
		say := f.errorf
		if factors[0] >= 1 {
			say = f.warnf
		}
		if len(table.units) > 1 {
			say(prefixes, "a scalar type with prefixes has exactly one unit")
		}
		if !hasOne {
			say(prefixes, "one prefix must have the multiplier 1, such as \"\"")
		}
	}
	spelled := map[string]float64{}
	spell := func(unit string, multiplier float64) {
		if other, ok := spelled[unit]; ok && other != multiplier {
			f.errorf(d.name, "the units and prefixes of %s give %q two multipliers, %v and %v", d.name.Value, unit, other, multiplier)
		}
		spelled[unit] = multiplier
	}
	for _, unit := range slices.Sorted(maps.Keys(table.units)) {
		if !hasOne {
			spell(unit, table.units[unit])
		}
		for prefix, factor := range table.prefixes {
			spell(prefix+unit, tosca.Tidy(factor*table.units[unit]))
		}
	}
	return spelled
}

func (d *decl) canonicalUnit(multipliers map[string]float64) string {
	f, given := d.file, get(d.body, "canonical_unit")
	name := f.text(d.body, "canonical_unit")
	if inherited := d.data.Units; inherited != nil {
		if given != nil && name != inherited.Canonical {
			f.errorf(given, "a derived scalar type cannot change its canonical_unit from %s", inherited.Canonical)
		}
		return inherited.Canonical
	}
	ones := slices.DeleteFunc(slices.Sorted(maps.Keys(multipliers)), func(unit string) bool { return multipliers[unit] != 1 })
	switch {
	case len(ones) == 0:
		f.errorf(d.name, "one unit of %s must have the multiplier 1", d.name.Value)
	case given != nil && !slices.Contains(ones, name):
		f.errorf(given, "the canonical_unit must be a unit with the multiplier 1: %s", strings.Join(ones, " or "))
	case given == nil && len(ones) > 1:
		f.errorf(d.name, "%s needs a canonical_unit, since %s all have the multiplier 1", d.name.Value, strings.Join(ones, ", "))
	case given == nil:
		return ones[0]
	}
	return name
}
