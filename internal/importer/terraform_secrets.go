package importer

import (
	"maps"
	"strings"
)

// secretTexts are the texts that are marked sensitive anywhere. Providers copy such values into
// attributes that they leave unmarked, as terraform_data does from input to output.
type secretTexts struct {
	whole map[string]bool
	// cut removes the longer ones from a text, in one pass however many there are.
	cut *strings.Replacer
}

// minEmbeddedSecret is the length from which a secret is looked for inside longer texts.
const minEmbeddedSecret = 6

func (s shownState) secrets(resources []*resource) secretTexts {
	found := map[string]bool{}
	collect := func(value any) any {
		eachText(value, func(text string) { found[text] = true })
		return nil
	}
	for _, output := range s.Values.Outputs {
		if output.Sensitive {
			collect(output.Value)
		}
	}
	for _, r := range resources {
		replaceMarked(r.Values, r.Sensitive, collect)
	}
	delete(found, "")
	var cuts []string
	for secret := range found {
		if len(secret) >= minEmbeddedSecret {
			cuts = append(cuts, secret, "")
		}
	}
	return secretTexts{found, strings.NewReplacer(cuts...)}
}

func (s secretTexts) shownBy(text string) bool { return s.whole[text] || s.cut.Replace(text) != text }

// replaceMarked edits value in place wherever marks, which has its shape, says true.
func replaceMarked(value, marks any, replace func(any) any) any {
	switch marks := marks.(type) {
	case bool:
		if marks {
			return replace(value)
		}
	case map[string]any:
		entries, _ := value.(map[string]any)
		for key, entry := range entries {
			entries[key] = replaceMarked(entry, marks[key], replace)
		}
	case []any:
		entries, _ := value.([]any)
		for i := range min(len(entries), len(marks)) {
			entries[i] = replaceMarked(entries[i], marks[i], replace)
		}
	}
	return value
}

func (r *resource) publicValues(secrets secretTexts) map[string]any {
	values, _ := rewrite(r.Values, func(value any) any {
		if text, ok := value.(string); ok && secrets.shownBy(text) {
			return nil
		}
		return value
	}).(map[string]any)
	if r.Type == "terraform_data" {
		// Its only argument is a bag of values, and its output is an unmarked copy of that.
		input, _ := values["input"].(map[string]any)
		delete(values, "output")
		maps.Copy(values, input)
	}
	return values
}
