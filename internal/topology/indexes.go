package topology

import (
	"iter"
	"slices"
)

// Indexes is a set of instance indexes, as ordered ranges that do not touch. Its size follows the
// gaps, not the count, and no method changes it.
type Indexes []Range

// Range is the indexes from From up to, but not including, To.
type Range struct{ From, To int }

// Len is the number of indexes.
func (s Indexes) Len() (n int) {
	for _, r := range s {
		n += r.To - r.From
	}
	return n
}

// Has reports whether the index is in the set.
func (s Indexes) Has(index int) bool {
	return slices.ContainsFunc(s, func(r Range) bool { return r.From <= index && index < r.To })
}

// All yields the indexes in order.
func (s Indexes) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s {
			for i := r.From; i < r.To; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Only is the set of one index.
func Only(index int) Indexes { return Indexes{{index, index + 1}} }

// Minus is the indexes that the other set lacks.
func (s Indexes) Minus(other Indexes) (rest Indexes) {
	for _, r := range s {
		for _, cut := range other {
			if cut.To <= r.From || cut.From >= r.To {
				continue
			}
			if r.From < cut.From {
				rest = append(rest, Range{r.From, cut.From})
			}
			r.From = cut.To
		}
		if r.From < r.To {
			rest = append(rest, r)
		}
	}
	return rest
}

// Plus is the indexes of both sets.
func (s Indexes) Plus(other Indexes) (sum Indexes) {
	both := slices.Concat(s, other)
	slices.SortFunc(both, func(a, b Range) int { return a.From - b.From })
	for _, r := range both {
		if last := len(sum) - 1; last >= 0 && r.From <= sum[last].To {
			sum[last].To = max(sum[last].To, r.To)
		} else {
			sum = append(sum, r)
		}
	}
	return sum
}

// Resize gives the set n indexes, by dropping the highest or taking the lowest that are free.
func (s Indexes) Resize(n int) Indexes {
	if missing := n - s.Len(); missing > 0 {
		return s.Plus(Indexes{{0, n}}.Minus(s).Resize(missing))
	}
	var kept Indexes
	for _, r := range s {
		if take := min(n, r.To-r.From); take > 0 {
			kept = append(kept, Range{r.From, r.From + take})
			n -= take
		}
	}
	return kept
}

// Of is the set of the given indexes.
func Of(indexes []int) Indexes {
	each := make(Indexes, len(indexes))
	for n, index := range indexes {
		each[n] = Range{index, index + 1}
	}
	return each.Plus(nil)
}
