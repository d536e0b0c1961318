package e2b

import (
	"crypto/sha256"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

var sign = signer(func(text string) []byte { sum := sha256.Sum256([]byte(text)); return sum[:] })

func FuzzAccessToken(f *testing.F) {
	given := access{"a user&uid=2", "team", "e2b-one", "1"}
	token := sign.accessToken(given)
	for _, seed := range [][3]string{
		{token, "team", "e2b-one"}, {token, "other", "e2b-one"}, {token, "team", "e2b-two"}, {token + "&uid=2", "team", "e2b-one"}, {"", "team", "e2b-one"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, shown, namespace, claim string) {
		got, err := sign.verify(shown, namespace, claim)
		if right := shown == token && namespace == given.namespace && claim == given.claim; (err == nil) != right || right && got != given {
			t.Errorf("%q for %q in %q gave %v and %v", shown, claim, namespace, got, err)
		}
	})
}

func FuzzKey(f *testing.F) {
	f.Add("a.b-c")
	f.Add("e2b_00")
	f.Fuzz(func(t *testing.T, token string) {
		if got := tokenIn(Key(token)); got != token {
			t.Errorf("%q came back as %q", token, got)
		}
	})
}

func TestAnIDNamesItsClaimAndFitsInAHostName(t *testing.T) {
	claim := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Name: "e2b-abcdefghijkl", UID: "1"}}
	public, private := sign.id(claim, true), sign.id(claim, false)
	claim.UID = "2"
	if public == private || public == sign.id(claim, true) || nameIn(public) != claim.Name || nameIn(claim.Name) != claim.Name || len("65535-"+public) > 63 {
		t.Errorf("the IDs are %s, %s and, for the next Claim of that name, %s", public, private, sign.id(claim, true))
	}
}

func TestOnlyAHostJustUnderTheDomainIsASandboxs(t *testing.T) {
	for host, want := range map[string]bool{
		"80-a.box.test": true, "80-A.Box.Test.:443": true, "box.test": false, "80-a.b.box.test": false, "80-a.box.test.other": false, "80-a.xbox.test": false,
	} {
		if label, got := labelIn(host, "box.test:8090"); got != want || want && label != "80-a" {
			t.Errorf("%s: got %q and %v", host, label, got)
		}
	}
	if _, got := labelIn("80-a", ""); got {
		t.Error("a host is under no domain")
	}
}
