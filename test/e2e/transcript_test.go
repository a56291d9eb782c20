package e2e

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
)

// A transcript is one recorded connection.
type transcript struct {
	name     string
	password string // what the client was given
	steps    []step
}

// A step has one of its fields set.
type step struct {
	sql     string
	request []byte // a frame's payload
	reply   *canalpb.Packet
	refusal *rig.Refusal // its message is a phrase that the real one must contain
}

// keyPhrase finds what an error says among the channel ids and the stack trace.
var keyPhrase = regexp.MustCompile(`destination:\S+ should start first|should subscribe first|` +
	`batchId:\d+ is not the firstly:\d+|(ack|rollback) error ?, clientId:\d+ batchId:\d+ is not exist|` +
	`batchId should assign value|destination or clientId is null|HEARTBEAT is NOT supported|auth failed for user:.*`)

func loadTranscripts(t *testing.T) []transcript {
	paths, err := filepath.Glob("testdata/wire/*.txt")
	must(t, err)
	var transcripts []transcript
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".txt")
		lines := strings.Split(readFile(t, path), "\n")
		if cuts, _ := filepath.Glob(stem + ".cuts"); cuts == nil {
			transcripts = append(transcripts, parseTranscript(t, filepath.Base(stem), lines))
			continue
		}
		for _, session := range strings.Split(readFile(t, stem+".cuts"), "\n== ")[1:] {
			title, recipe, _ := strings.Cut(session, "\n")
			transcripts = append(transcripts, parseTranscript(t, filepath.Base(stem)+"/"+title, cut(lines, recipe)))
		}
	}
	return transcripts
}

func cut(recorded []string, recipe string) (lines []string) {
	for line := range strings.SplitSeq(recipe, "\n") {
		var first, last int
		if _, err := fmt.Sscanf(line, "lines %d-%d", &first, &last); err == nil {
			lines = append(lines, recorded[first-1:last]...)
		} else {
			lines = append(lines, line)
		}
	}
	return lines
}

func parseTranscript(t *testing.T, name string, lines []string) transcript {
	tr := transcript{name: name}
	for _, line := range lines {
		if sql, ok := strings.CutPrefix(line, "# sql: "); ok {
			tr.steps = append(tr.steps, step{sql: sql})
		} else if args, ok := strings.CutPrefix(line, "# call: connect "); ok {
			tr.password = args[strings.LastIndex(args, " ")+1:]
		} else if frame, ok := strings.CutPrefix(line, "C>S "); ok {
			tr.steps = append(tr.steps, step{request: payloadOf(t, frame)})
		} else if frame, ok := strings.CutPrefix(line, "S>C "); ok {
			tr.steps = append(tr.steps, replyStep(t, payloadOf(t, frame)))
		} else if text, ok := strings.CutPrefix(line, "refused 400 "); ok {
			tr.steps = append(tr.steps, step{refusal: &rig.Refusal{Code: 400, Message: text}})
		}
	}
	return tr
}

func payloadOf(t *testing.T, frame string) []byte {
	bytes, err := hex.DecodeString(frame)
	must(t, err)
	return bytes[4:]
}

func replyStep(t *testing.T, payload []byte) step {
	packet := decode(t, payload, new(canalpb.Packet))
	if packet.GetType() == canalpb.PacketType_ACK {
		if ack := decode(t, packet.Body, new(canalpb.Ack)); ack.GetErrorCode() > 0 {
			return step{refusal: &rig.Refusal{Code: ack.GetErrorCode(), Message: keyPhrase.FindString(ack.GetErrorMessage())}}
		}
	}
	return step{reply: packet}
}

func decode[M proto.Message](t *testing.T, encoded []byte, message M) M {
	t.Helper()
	must(t, proto.Unmarshal(encoded, message))
	return message
}

func encode(t *testing.T, message proto.Message) []byte {
	t.Helper()
	encoded, err := proto.Marshal(message)
	must(t, err)
	return encoded
}
