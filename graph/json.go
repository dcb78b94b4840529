package graph

import (
	"encoding/json"
	"io"
)

// JSON is the text of a JSON value, which passes from the store to the client unparsed. No text is an
// empty object.
type JSON string

// MarshalGQL writes the text as it is.
func (j JSON) MarshalGQL(w io.Writer) {
	if j == "" {
		j = "{}"
	}
	_, _ = io.WriteString(w, string(j)) // to a buffer
}

// UnmarshalGQL keeps the digits of a variable's numbers as they were sent.
func (j *JSON) UnmarshalGQL(value any) error {
	text, err := json.Marshal(value)
	*j = JSON(text)
	return err
}
