package tosca

import "strings"

const locationScheme = "artifact://"

// Location is what $get_artifact gives. For an artifact that came with the template it is a name that,
// as an operation's input, becomes the path of a copy; for any other it is the file as written.
func (a *Artifact) Location() Value {
	if a.Digest == "" {
		return StringValue(a.Path)
	}
	return StringValue(locationScheme + a.Path)
}

// LocatedPath returns the Path of the artifact whose Location v is.
func LocatedPath(v Value) (string, bool) {
	if v.Kind() != String {
		return "", false
	}
	return strings.CutPrefix(v.Reveal(), locationScheme)
}
