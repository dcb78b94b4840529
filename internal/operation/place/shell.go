package place

import (
	"net/url"
	"strings"
)

// Quote makes any text one word of a POSIX shell.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// IsShellName reports whether a shell can have a variable of that name.
func IsShellName(name string) bool {
	for i, c := range name {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// FolderName makes any name one harmless element of a path.
func FolderName(name string) string {
	name = url.PathEscape(name)
	if name == "" || name[0] == '.' {
		return "%" + name
	}
	return name
}
