package mysqld

import (
	"regexp"
	"strings"
)

var (
	// A delimiter means nothing inside quotes or comments. Versioned comments hold code.
	quoted          = regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`)")
	comment         = regexp.MustCompile(`^(?:#.*|--(?:[ \t].*|\r?\n|$)|/\*\*/|/\*(?:[^!M]|M[^!])(?s:.*?)\*/)`)
	delimiterChange = regexp.MustCompile(`^(?i:delimiter)[ \t]+(\S+)`)
)

// Split cuts a script into the statements that "mysql --comments" would send.
// It follows DELIMITER lines and leaves out pieces that hold only comments.
func Split(script string) []string {
	var statements []string
	delimiter, start, hasCode := ";", 0, false
	for i := 0; i < len(script); {
		rest := script[i:]
		if strings.HasPrefix(rest, delimiter) {
			if hasCode {
				statements = append(statements, strings.TrimSpace(script[start:i]))
			}
			i += len(delimiter)
			start, hasCode = i, false
		} else if text := comment.FindString(rest); text != "" {
			i += len(text)
		} else if change := delimiterChange.FindStringSubmatch(rest); change != nil && !hasCode {
			i += len(change[0])
			delimiter, start = change[1], i
		} else {
			hasCode = hasCode || rest[0] > ' '
			i += max(1, len(quoted.FindString(rest)))
		}
	}
	if hasCode {
		statements = append(statements, strings.TrimSpace(script[start:]))
	}
	return statements
}
