package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReaderMissesNoEventOfWritersThatRace(t *testing.T) {
	const writers, each = 6, 10
	env := newEnv(t)
	var group sync.WaitGroup
	for n := range writers {
		group.Go(func() {
			for range each {
				assert.NoError(t, env.Update(t.Context(), func(tx *Tx) error {
					tx.Record(RunChanged, Cause{Service: fmt.Sprint(n), Actor: "ann"})
					return nil
				}))
			}
		})
	}
	var last Event
	for last.Number < writers*each && !t.Failed() {
		events, err := env.Events(t.Context(), "", last.Number, 7)
		require.NoError(t, err)
		for _, event := range events {
			assert.Equal(t, last.Number+1, event.Number)
			assert.False(t, event.Time.Before(last.Time))
			last = event
		}
	}
	group.Wait()
	own, err := env.Events(t.Context(), "3", 0, 100)
	require.NoError(t, err)
	assert.Len(t, own, each)
}

func TestExpiredEventsAreRefusedNotSkipped(t *testing.T) {
	env := newEnv(t)
	require.NoError(t, env.Update(t.Context(), func(tx *Tx) error {
		for range 2500 {
			tx.Record(RunChanged, Cause{})
		}
		return nil
	}))
	kept := func(retention Retention) []int64 {
		require.NoError(t, env.ExpireEvents(t.Context(), retention))
		expired, last, err := env.EventRange(t.Context())
		require.NoError(t, err)
		return these(expired, last)
	}
	assert.Equal(t, these[int64](0, 2500), kept(Retention{}))
	assert.Equal(t, these[int64](2497, 2500), kept(Retention{Count: 3}))
	_, err := env.Events(t.Context(), "", 2496, 10)
	require.ErrorIs(t, err, ErrExpired)
	events, err := env.Events(t.Context(), "", 2497, 10)
	require.NoError(t, err)
	assert.Len(t, events, 3)
	assert.Equal(t, these[int64](2500, 2500), kept(Retention{Age: -time.Hour}))
}
