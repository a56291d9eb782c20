package config

import (
	"os"
	"strings"
	"testing"
)

// Each line of testdata/messages.txt is: where | text => kind: words of the message.
func TestMessages(t *testing.T) {
	script := string(must(os.ReadFile("testdata/messages.txt"))(t))
	for line := range strings.Lines(script) {
		input, want, isCase := strings.Cut(strings.TrimSpace(line), " => ")
		if !isCase || line[0] == '#' {
			continue
		}
		t.Run(input, func(t *testing.T) {
			where, text, _ := strings.Cut(input, " | ")
			got := messages(t, where, strings.NewReplacer("⏎", "\n", "<GBK>", "\xb6\xa9\xb5\xa5", "<NUL>", "\x00").Replace(text))
			for words := range strings.SplitSeq(want, " … ") {
				if !strings.Contains(got, words) {
					t.Errorf("%q lacks %q", got, words)
				}
			}
			if strings.Contains(got, "hunter") {
				t.Errorf("%q shows the secret", got)
			}
		})
	}
}

func messages(t *testing.T, where, text string) string {
	var dir, env string
	switch where {
	case "server":
		dir = confWith(t, text, "")
	case "instance":
		dir = confWith(t, "", text)
	case "env":
		dir, env = confWith(t, "", ""), text
	case "toml":
		dir = files{"canal.toml": "destinations = ['a']", instanceTOML: text}.writeTo(t, t.TempDir())
	default:
		dir = files{where: text}.writeTo(t, confWith(t, "", ""))
	}
	all, err := loadAll(dir, env)
	switch {
	case err != nil:
		return "error: " + strings.ReplaceAll(err.Error(), dir+"/", "")
	case len(all.Warnings) > 0:
		return "warning: " + strings.ReplaceAll(strings.Join(all.Warnings, "\n"), dir+"/", "")
	}
	return "(quiet)"
}

func TestMissingServerFile(t *testing.T) {
	if _, err := LoadEnv(t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "no canal.properties or canal.toml; give --conf") {
		t.Errorf("got %v", err)
	}
}
