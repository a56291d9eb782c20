package protocol

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
)

var seed = []byte{1, 2, 3, 4, 5, 6, 7, 8}

func TestFramesAreCanals(t *testing.T) {
	for want, got := range map[string][]byte{
		"00000010100118012a0a12080102030405060708":   Handshake(seed),
		"0000000410011803":                           Success(),
		"00000011100118072a0b08ffffffffffffffffff01": BatchHead(NoBatch, 0),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestFailureIsValidUTF8(t *testing.T) {
	packet, err := ReadPacket(bytes.NewReader(Failure(400, "no \xff")), 100)
	var ack canalpb.Ack
	if err != nil || proto.Unmarshal(packet.Body, &ack) != nil || ack.GetErrorCode() != 400 || ack.GetErrorMessage() != "no ?" {
		t.Errorf("got %v, %v", &ack, err)
	}
}

func TestLogin(t *testing.T) {
	const token = "7de44690d8e53782cb61804a2455c284a3bbfb06" // for the password "canal"
	hash, _ := hex.DecodeString("E3619321C1A937C46A0D8BD1DAC39F93B27D4458")
	for _, c := range []struct {
		account     Account
		user, token string
		want        bool
	}{
		{Account{}, "anyone", "anything", true},
		{Account{"canal", hash}, "canal", token, true},
		{Account{"", hash}, "anyone", token, true},
		{Account{"canal", hash}, "Canal", token, false},
		{Account{"canal", hash}, "canal", "", false},
		{Account{"canal", hash}, "canal", "canal", false},
		{Account{"canal", hash}, "canal", token + "00", false},
		{Account{"canal", hash}, "canal", strings.Replace(token, "7", "8", 1), false},
	} {
		if got := c.account.Accepts(c.user, []byte(c.token), seed); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func FuzzReadPacket(f *testing.F) {
	for _, frame := range [][]byte{nil, Handshake(seed), Failure(400, "no"), BatchHead(1, 9), {0xff, 0xff, 0xff, 0xff, 0}} {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 64
		unread := bytes.NewReader(stream)
		_, err := ReadPacket(unread, limit)
		if errors.Is(err, io.EOF) != (len(stream) == 0) {
			t.Errorf("only an empty stream ends cleanly; got %v", err)
		}
		if taken := len(stream) - unread.Len(); taken > lengthSize+limit {
			t.Errorf("read %d bytes", taken)
		}
	})
}
