// Package names derives bounded names and messages from ones of any length, and says which names a member may have.
// It is not part of Atoll's Go API.
package names

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

// alphabet has no vowels, so that a hash spells no word.
const alphabet = "bcdfghjklmnpqrstvwxz23456789"

// Hash returns n characters, at most 32, that depend only on text. Stored names are made from it, so it must not change.
func Hash(text string, n int) string {
	sum := sha256.Sum256([]byte(text))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(out)
}

// Stem turns an object's name into at most n characters that can begin a Service's name.
func Stem(name string, n int) string {
	name = strings.ReplaceAll(name, ".", "-")
	if name == "" || name[0] < 'a' {
		name = "r" + name
	}
	return strings.TrimRight(name[:min(n, len(name))], "-")
}

// Unique names an object after a Pool or Claim, and tells it apart by a UID.
func Unique[UID ~string](name string, uid UID) string {
	return Stem(name, 36) + "-" + Hash(string(uid), 12)
}

// Clip cuts text to at most n bytes, between characters.
func Clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	n -= len("...")
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n] + "..."
}

// CheckMember refuses a name that cannot be a hub namespace of the member's own.
func CheckMember(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a member: use at most 63 lower-case letters, digits and dashes, "+
			"starting and ending with a letter or digit", name)
	}
	if name == "default" || name == "atoll-system" ||
		strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "open-cluster-management") {
		return fmt.Errorf("%q cannot name a member, since a member gets the hub namespace of its name and that one is "+
			"reserved: choose another name", name)
	}
	return nil
}
