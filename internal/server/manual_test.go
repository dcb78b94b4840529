package server

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	template := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	examples := regexp.MustCompile("(?s)```graphql\n(.*?)```\n```json\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, examples, strings.Count(string(page), "```graphql"), "each shows its answer")
	s := newSite(t)
	for _, example := range examples {
		query, want := example[1], example[2]
		var got reply
		if strings.HasPrefix(query, "subscription") {
			got = s.subscribe(query).next()
		} else {
			got = s.post(query, vars{"text": string(template)})
		}
		if got.Errors != nil {
			got.Data, err = json.Marshal(vars{"errors": []string{got.code()}})
			require.NoError(t, err)
		}
		require.JSONEq(t, want, string(got.Data), "%s%v", query, got.Errors)
	}
}
