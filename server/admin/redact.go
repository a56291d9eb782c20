package admin

import (
	"regexp"
	"slices"

	"github.com/canal-server/canal-server/instance"
)

// quotations match the parts of errors and notices that may hold a row's values or SQL. What is in their groups stays.
// Each takes too much rather than too little, since a value can imitate the words around it.
var quotations = []*regexp.Regexp{
	regexp.MustCompile(`(?s)(, with key )(?:.*(, (?:takes \d+ bytes|belongs on partition \d+))|.*)`),
	regexp.MustCompile(`(the later statement )"(?:[^"\\]|\\.)*"`),
	regexp.MustCompile(`( but found )"(?:[^"\\]|\\.)*"`),
	regexp.MustCompile(`(?s)^(XA transaction ).*(, prepared at )`),
	// The source's refusal may quote a key or the snapshot's condition.
	regexp.MustCompile(`(?s)( is incomplete: .*?(?:ERROR \d+ \(\w*\): |parsing )).*`),
	// For a row or key in a message that the others do not know.
	regexp.MustCompile(`(?s)[{\[]\\?".*`),
}

func redact(message string) string {
	for _, quotation := range quotations {
		message = quotation.ReplaceAllString(message, "${1}[hidden]${2}")
	}
	return message
}

// redacted gives reports that are fit for a port without a login. The log and the status command keep the whole text.
func (reports Reports) redacted() map[string]Report {
	public := map[string]Report{}
	for name, r := range reports() {
		r.Error = redact(r.Error)
		if r.LastFault != nil {
			r.LastFault = &instance.Fault{At: r.LastFault.At, Error: redact(r.LastFault.Error)}
		}
		r.Subscriptions, r.Notices = slices.Clone(r.Subscriptions), slices.Clone(r.Notices)
		for i, s := range r.Subscriptions {
			r.Subscriptions[i].Error = redact(s.Error)
		}
		for i, notice := range r.Notices {
			r.Notices[i] = redact(notice)
		}
		public[name] = r
	}
	return public
}
