package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// jaasToken matches a comment, quoted text, a word or a mark. Canal's sample has a literal \n between its options.
var jaasToken = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|\\n|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s"'\\={};]+|[={};]`)

func jaasTokens(text string) []string {
	return slices.DeleteFunc(jaasToken.FindAllString(text, -1), func(token string) bool {
		return token == `\n` || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
}

// jaasOptions reads the options of the first login module.
func jaasOptions(tokens []string) map[string]string {
	options := map[string]string{}
	for ; len(tokens) >= 3 && tokens[0] != ";" && tokens[0] != "}"; tokens = tokens[1:] {
		if tokens[1] == "=" && tokens[2] != ";" {
			options[tokens[0]] = jaasValue(tokens[2])
		}
	}
	return options
}

var jaasEscape = regexp.MustCompile(`\\.`)

func jaasValue(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if control := strings.IndexByte("abfnrtv", escape[1]); control >= 0 {
			return "\a\b\f\n\r\t\v"[control : control+1]
		}
		return escape[1:]
	})
}

func (r *resolver) readJAAS(login *KafkaLogin) error {
	tokens, source := jaasTokens(r.kafka.jaasText), r.entry(keyJAASText)
	if r.kafka.jaasText == "" {
		var err error
		if tokens, source, err = r.jaasFromFile(); err != nil {
			return err
		}
	}
	options := jaasOptions(tokens)
	if login.Mechanism != "GSSAPI" {
		if login.User, login.Password = options["username"], options["password"]; login.User == "" {
			return source.fail(errors.New(`names no user; write ... required username="name" password="secret";`))
		}
		return nil
	}
	login.User, login.TicketCache, login.Service = options["principal"], options["ticketCache"], cmp.Or(options["serviceName"], login.Service)
	switch {
	case options["keyTab"] != "" && login.User != "" && !strings.EqualFold(options["useKeyTab"], "false"):
		login.KeyTab = r.server.path(options["keyTab"])
	case !strings.EqualFold(options["useTicketCache"], "true"):
		return source.fail(errors.New("Kerberos needs principal and keyTab, or useTicketCache=true; for a password, set kafka.sasl.mechanism")) //nolint:staticcheck // a name
	}
	if java := r.entry("java.security.krb5.conf").text; java != "" && !r.kafka.kerberos {
		login.KerberosConfig = r.server.path(java)
	}
	return nil
}

// jaasFromFile prefers the file that Java was given, unless Canal's Kerberos switch would have replaced it.
func (r *resolver) jaasFromFile() (section []string, source entry, err error) {
	path, source := r.kafka.jaasFile, r.entry(keyJAASFile)
	if java := r.entry("java.security.auth.login.config"); java.text != "" && !r.kafka.kerberos {
		path, source = r.server.path(java.text), java
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, source, source.fail(fmt.Errorf("SASL needs a login: %w; name a JAAS file, or set %s", err, keyJAASText))
	}
	for tokens := jaasTokens(string(content)); len(tokens) > 1; tokens = tokens[1:] {
		if tokens[0] == "KafkaClient" && tokens[1] == "{" {
			return tokens[2:], source, nil
		}
	}
	return nil, source, source.fail(fmt.Errorf("%s has no KafkaClient section; add one", path))
}
