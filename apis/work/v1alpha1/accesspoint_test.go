package v1alpha1

import (
	"bytes"
	"fmt"
	"testing"
)

func TestAMemberSetHasItsMembersAndNoOthers(t *testing.T) {
	var even []string
	for i := 0; i < 2000; i += 2 {
		even = append(even, fmt.Sprint("member-", i))
	}
	set := NewMemberSet(even...)
	for i := range 2000 {
		if got := set.Has(fmt.Sprint("member-", i)); got != (i%2 == 0) {
			t.Errorf("Has(member-%d) = %t", i, got)
		}
	}
	if NewMemberSet().Has("east") || NewMemberSet("east")[:3].Has("east") {
		t.Error("a set that is empty or cut short has a member")
	}
	if !bytes.Equal(NewMemberSet("east", "west"), NewMemberSet("west", "east")) {
		t.Error("the order of the members changes the set, which would have an AccessPoint written for nothing")
	}
}
