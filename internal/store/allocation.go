package store

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
)

// ledger sums the allocations on one instance. It adds the amounts as the decimals that they print
// as, so a sum never drifts, however often amounts come and go.
type ledger map[resource]*big.Rat

// resource is a property of a capability.
type resource struct{ capability, property string }

func parseLedger(text string) (ledger, error) {
	var stored map[string]map[string]json.Number
	err := unmarshal(text, &stored)
	sums := ledger{}
	for capability, amounts := range stored {
		for property, amount := range amounts {
			if err := sums.add(resource{capability, property}, string(amount), 1); err != nil {
				return nil, err
			}
		}
	}
	return sums, err
}

// allocate adds a relationship's allocation, or takes it away if the sign is -1.
func (l ledger) allocate(capability string, allocation map[string]float64, sign int) error {
	for property, amount := range allocation {
		if err := l.add(resource{capability, property}, strconv.FormatFloat(amount, 'g', -1, 64), sign); err != nil {
			return err
		}
	}
	return nil
}

func (l ledger) add(at resource, decimal string, sign int) error {
	amount, ok := new(big.Rat).SetString(decimal)
	if !ok {
		return fmt.Errorf("an allocation of %s.%s is %s, which is no amount", at.capability, at.property, decimal)
	}
	if sign < 0 {
		amount.Neg(amount)
	}
	l.addExact(at, amount)
	return nil
}

func (l ledger) addExact(at resource, amount *big.Rat) {
	sum := new(big.Rat).Set(amount)
	if held := l[at]; held != nil {
		sum.Add(sum, held)
	}
	if l[at] = sum; sum.Sign() == 0 {
		delete(l, at)
	}
}

func (l ledger) encode() string {
	if len(l) == 0 {
		return ""
	}
	stored := map[string]map[string]json.Number{}
	for at, sum := range l {
		if stored[at.capability] == nil {
			stored[at.capability] = map[string]json.Number{}
		}
		digits, _ := sum.FloatPrec()
		stored[at.capability][at.property] = json.Number(sum.FloatString(digits))
	}
	return marshal(stored)
}

// of gives one capability's sums.
func (l ledger) of(capability string) (sums map[string]float64) {
	for at, sum := range l {
		if at.capability == capability {
			if sums == nil {
				sums = map[string]float64{}
			}
			sums[at.property], _ = sum.Float64()
		}
	}
	return sums
}
