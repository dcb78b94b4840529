package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// moment is a flag that takes a time, or how long ago it was.
type moment struct{ time *time.Time }

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return timeText(m.time) }

func (m *moment) Set(text string) error {
	if ago, err := parseDuration(text); err == nil {
		m.time = new(time.Now().Add(-ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.time = &t
			return nil
		}
	}
	return errors.New(`it is neither a time such as "2027-01-02 15:04:05" nor a duration such as 90m or 7d`)
}

// parseDuration also takes a whole number of days.
func parseDuration(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}
