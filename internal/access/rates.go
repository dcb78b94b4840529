package access

import (
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// burstSeconds is how many seconds of its rate a client may use at once.
const burstSeconds = 10

// Rates holds many clients, each to the same rate.
type Rates struct {
	perSecond int
	clients   *lru.Cache[string, *rate.Limiter]
}

// NewRates allows each client so many actions a second.
func NewRates(perSecond int) *Rates {
	clients, _ := lru.New[string, *rate.Limiter](remembered) // fails only for a size below one
	return &Rates{perSecond, clients}
}

// Take counts an action, and reports whether it is within the client's rate.
func (r *Rates) Take(client string) bool {
	limiter, ok := r.clients.Get(client)
	if !ok {
		limiter = rate.NewLimiter(rate.Limit(r.perSecond), r.perSecond*burstSeconds)
		if earlier, found, _ := r.clients.PeekOrAdd(client, limiter); found {
			limiter = earlier
		}
	}
	return limiter.Allow()
}

// Spent reports whether the client's next action would be past its rate.
func (r *Rates) Spent(client string) bool {
	limiter, ok := r.clients.Peek(client)
	return ok && limiter.Tokens() < 1
}
