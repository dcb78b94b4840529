package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxSearched bounds the text that is parsed again to find the line of an error.
const maxSearched = 1 << 20

// parserError places and explains an error of the YAML parser.
func parserError(err error, text []byte) *syntaxError {
	problem := &syntaxError{message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if _, err := fmt.Sscanf(problem.message, "line %d:", &problem.line); err == nil {
		_, problem.message, _ = strings.Cut(problem.message, ": ")
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	inBlock := problem.message == "did not find expected key" || problem.message == "did not find expected '-' indicator"
	switch {
	case strings.HasPrefix(problem.message, "did not find expected ',' or"):
		problem.line++ // the parser counts this one from zero
	case (inBlock || problem.line == 0) && len(text) <= maxSearched:
		// The parser gives the line at which the block began, or none.
		problem.line = 1 + sort.Search(len(lines)-1, func(i int) bool { return failsAlike(bytes.Join(lines[:i+1], nil), err) })
	}
	switch {
	case strings.Contains(problem.message, "exceeded max depth"):
		return &syntaxError{line: problem.line, message: tooDeep}
	case strings.Contains(problem.message, "UTF-8"):
		problem.message += "; save the file as UTF-8"
	case problem.line > 0 && problem.line <= len(lines) && bytes.HasPrefix(bytes.TrimLeft(lines[problem.line-1], " "), []byte("\t")):
		problem.message += "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte(":\u00a0")):
		problem.message += "; a no-break space follows a colon, where YAML needs a plain one"
	case inBlock:
		problem.message += "; check the indentation"
	}
	problem.message = "not valid YAML: " + problem.message
	return problem
}

func failsAlike(text []byte, original error) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return !errors.Is(err, io.EOF) && err.Error() == original.Error()
		}
	}
}
