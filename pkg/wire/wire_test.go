package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func reasonOf(err error) Reason {
	if err == nil {
		return ""
	}
	return AsError(err).Reason
}

func TestARequestThatMakesNoSenseIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		Request
		ok bool
	}{
		"a command":              {Request{Kind: Exec, Claim: "c", Command: []string{"x"}}, true},
		"a Pool's log":           {Request{Kind: Logs, Pool: "p"}, true},
		"the longest link":       {Request{Kind: Link, Claim: "c", Port: 65535, Life: MaxLinkLife}, true},
		"bytes that are no text": {Request: Request{Kind: Exec, Claim: "c", Command: []string{"\xff"}}},
		"no command":             {Request: Request{Kind: Exec, Claim: "c"}},
		"a command in a Pool":    {Request: Request{Kind: Exec, Pool: "p", Command: []string{"x"}}},
		"a Pool's port":          {Request: Request{Kind: Port, Pool: "p", Port: 80}},
		"a Claim and a Pool":     {Request: Request{Kind: Logs, Claim: "c", Pool: "p"}},
		"a Claim's idle pods":    {Request: Request{Kind: Pods, Claim: "c"}},
		"neither":                {Request: Request{Kind: Logs}},
		"a port that wraps":      {Request: Request{Kind: Port, Claim: "c", Port: 65536 + 80}},
		"a link for too long":    {Request: Request{Kind: Link, Claim: "c", Port: 80, Life: MaxLinkLife + time.Second}},
		"an unknown kind":        {Request: Request{Kind: "attach", Claim: "c"}},
	} {
		test.Namespace = "team"
		if err := test.Check(); (err == nil) != test.ok || !test.ok && reasonOf(err) != BadRequest {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAccessAllowsOnlyWhatItNames(t *testing.T) {
	ports := &atoll.Access{Ports: []atoll.PortRange{{Port: 8080}, {Port: 3000, EndPort: 3999}}}
	requests := map[string]Request{
		"exec": {Kind: Exec}, "logs": {Kind: Logs}, "pods": {Kind: Pods}, "link": {Kind: Link, Port: 8080},
		"2999": {Kind: Port, Port: 2999}, "3000": {Kind: Port, Port: 3000}, "3999": {Kind: Port, Port: 3999},
		"4000": {Kind: Port, Port: 4000}, "8080": {Kind: Port, Port: 8080}, "8081": {Kind: Port, Port: 8081},
	}
	for access, want := range map[*atoll.Access][]string{
		nil: nil, {}: nil, {Exec: true}: {"exec"}, {Logs: true}: {"logs", "pods"}, ports: {"3000", "3999", "8080", "link"},
	} {
		var got []string
		for name, r := range requests {
			if r.AllowedBy("pool", access) == nil {
				got = append(got, name)
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
			t.Errorf("%+v:\n%s", access, diff)
		}
	}
}

func TestAMessagePastTheLimitIsRefusedBeforeItIsRead(t *testing.T) {
	message, err := Encode(Request{Command: []string{strings.Repeat("a", MaxMessageBytes)}})
	if reasonOf(err) != TooLarge {
		t.Errorf("encoding: got %v", err)
	}
	if _, err := Decode[Request](bytes.NewReader(message[:4])); reasonOf(err) != TooLarge {
		t.Errorf("decoding: got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	message, _ := Encode(Request{Kind: Exec, Namespace: "team", Claim: "job", Command: []string{"é \n"}})
	f.Add(append(message, "input"...))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := Decode[Request](bytes.NewReader(data))
		message, tooLarge := Encode(first)
		if err != nil || tooLarge != nil {
			return
		}
		rest := bytes.NewReader(append(message, "input"...))
		second, err := Decode[Request](rest)
		if diff := cmp.Diff(first, second, cmpopts.EquateEmpty()); diff != "" || err != nil || rest.Len() != len("input") {
			t.Errorf("got %v, with %d bytes left\n%s", err, rest.Len(), diff)
		}
	})
}

func FuzzChannels(f *testing.F) {
	f.Add([]byte("out"), []byte("err"), uint(4))
	f.Add(make([]byte, maxFrame+1), []byte{2, 0, 0}, uint(frameHeader))
	f.Fuzz(func(t *testing.T, first, second []byte, cut uint) {
		var joined, a, b bytes.Buffer
		channels := Mux(&joined)
		_, _ = channels[0].Write(first)
		_, _ = channels[1].Write(second)
		if err := Demux(bytes.NewReader(joined.Bytes()), [2]io.Writer{&a, &b}); err != nil || !bytes.Equal(a.Bytes(), first) || !bytes.Equal(b.Bytes(), second) {
			t.Fatalf("got %q, %q and %v", &a, &b, err)
		}
		if inside := int(cut % maxFrame); inside > 0 && inside < frameHeader+len(first) && len(first) > 0 {
			if err := Demux(bytes.NewReader(joined.Bytes()[:inside]), [2]io.Writer{&a, &b}); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a frame that was cut after %d bytes gave %v", inside, err)
			}
		}
		a.Reset()
		if _ = Demux(bytes.NewReader(second), [2]io.Writer{&a, &a}); a.Len() > len(second) {
			t.Errorf("%d bytes came of %d", a.Len(), len(second))
		}
	})
}
