package line

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// at is the position of a Claim whose name is its place in line.
func at(name string) work.Position { return work.Position{UID: types.UID(name)} }

func local(name string, member int, need int32) Claim {
	return Claim{Position: at(name), Member: member, Need: need}
}

func onHub(name string, member int, need int32) Claim {
	return Claim{Position: at(name), Member: member, Need: need, Routable: func(int) bool { return true }}
}

func together(c Claim) Claim { c.Together = true; return c }

func lacking(c Claim, n int32) Claim { c.Lacks = n; return c }

func rest(c Claim) Claim { c.Rest = true; return c }

func roomy(claimed, target int32) Member { return Member{Claimed: claimed, Target: target, Reach: 99} }

// cutOff gives a member an allowance of its target, with a cutoff.
func cutOff(m Member, name string) Member { m.Allowed, m.Cutoff = m.Target, new(at(name)); return m }

func moving(c Claim) Claim { c.Moving = true; return c }

// describe writes each Share as its floor, then its cutoff after "<=", and then the Claims that yield.
func describe(shares []Share) (all []string) {
	for _, s := range shares {
		text := fmt.Sprint(s.Floor)
		if s.Cutoff != nil {
			text += " <=" + string(s.Cutoff.UID)
		}
		for _, uid := range s.Yield {
			text += " yield " + string(uid)
		}
		all = append(all, text)
	}
	return all
}

func TestServe(t *testing.T) {
	for name, tc := range map[string]struct {
		limit    int32
		members  []Member
		claims   []Claim
		holdings []Holding
		want     []string
	}{
		"a cutoff does not pass a Claim that is on its way to the member, and that no member lists": {
			limit: 1, members: []Member{cutOff(roomy(0, 1), "a"), roomy(0, 0)},
			claims: []Claim{{Position: at("a"), InTransit: true}, local("b", 0, 1)}, want: []string{"1 <=a", "0"},
		},
		"nor one that will be behind it there": {
			limit: 2, members: []Member{cutOff(roomy(0, 1), "b"), {Target: 1, Reach: 99, Allowed: 1}},
			claims: []Claim{{Position: at("a"), Member: 1, InTransit: true}, local("b", 1, 1), local("c", 0, 1)}, want: []string{"1 <=b", "1"},
		},
		"nobody waits": {limit: 4, members: []Member{roomy(1, 2), roomy(0, 2)}, want: []string{"1", "0"}},
		"the Pool grows where a Claim waits": {
			limit: 9, members: []Member{roomy(2, 2), roomy(0, 2)}, claims: []Claim{onHub("a", 0, 3)}, want: []string{"5", "0"},
		},
		"idle replicas move to a local Claim": {
			limit: 4, members: []Member{roomy(0, 4), roomy(0, 0)}, claims: []Claim{local("a", 1, 4)}, want: []string{"0", "4"},
		},
		"a hub Claim comes to the replica, which is kept for it": {
			limit: 2, members: []Member{roomy(0, 1), roomy(1, 1)}, claims: []Claim{local("b", 0, 1), onHub("a", 1, 1)}, want: []string{"1 <=a", "1 <=b"},
		},
		"so it is when the member's other replica moves away": {
			limit: 3, members: []Member{roomy(0, 2), roomy(1, 1)}, claims: []Claim{onHub("a", 1, 1), local("b", 1, 1), local("c", 0, 1)}, want: []string{"1 <=a", "2 <=c"},
		},
		"each member is cut off at the first that waits on another": {
			limit: 3, members: []Member{roomy(1, 1), roomy(1, 1), roomy(1, 1)},
			claims: []Claim{local("a", 0, 1), local("b", 0, 1), local("c", 1, 1)}, want: []string{"1 <=c", "1 <=a", "1 <=a"},
		},
		"the first takes all that it needs before the second takes any": {
			limit: 4, members: []Member{roomy(0, 2), roomy(0, 2)}, claims: []Claim{local("b", 1, 3), local("a", 0, 3)}, want: []string{"3 <=b", "1"},
		},
		"a Claim on a full member holds up no other": {
			limit: 4, members: []Member{{Claimed: 2, Target: 2, Reach: 2}, roomy(1, 2)}, claims: []Claim{local("a", 0, 1), local("b", 1, 1)}, want: []string{"2", "2"},
		},
		"a together Claim for one replica is served by any member": {
			limit: 4, members: []Member{{Claimed: 2, Target: 2, Reach: 2}, {Claimed: 2, Target: 2, Reach: 2}},
			claims: []Claim{together(onHub("a", 0, 1)), local("b", 1, 1)}, want: []string{"2", "2 <=a"},
		},
		"a pinned replica serves its own member": {
			limit: 4, members: []Member{roomy(2, 2), {Claimed: 1, Target: 2, Reach: 99, Pinned: 2}},
			claims: []Claim{local("a", 0, 1), local("b", 1, 1)}, want: []string{"2", "2"},
		},
		"a together Claim goes where all of it is": {
			limit: 4, members: []Member{roomy(0, 1), roomy(0, 3)}, claims: []Claim{{Position: at("a"), Need: 3, Together: true, Routable: func(m int) bool { return true }}},
			want: []string{"0", "3 <=a"},
		},
		"two together Claims do not each sit on half": {
			limit: 4, members: []Member{roomy(0, 2), roomy(0, 2)}, claims: []Claim{together(local("a", 0, 3)), together(local("b", 1, 3))}, want: []string{"3 <=b", "1"},
		},
		"nothing is given out beyond the Claims that are listed": {
			limit: 9, members: []Member{roomy(0, 4), roomy(0, 5)}, claims: []Claim{local("a", 0, 1), rest(local("b", 0, 50)), local("c", 1, 1)}, want: []string{"1 <=b", "0 <=b"},
		},
		"a cutoff does not pass a Claim for a replica that only seems free elsewhere": {
			limit: 3, members: []Member{cutOff(roomy(1, 1), "b"), cutOff(roomy(0, 1), "a"), cutOff(roomy(0, 1), "a")},
			claims: []Claim{onHub("a", 0, 1), local("b", 2, 1)}, want: []string{"1", "1 <=a", "1 <=a"},
		},
		"it does once the Claim's own member is allowed enough": {
			limit: 3, members: []Member{cutOff(roomy(1, 2), "b"), cutOff(roomy(0, 0), "a"), cutOff(roomy(0, 1), "a")},
			claims: []Claim{onHub("a", 0, 1), local("b", 2, 1)}, want: []string{"2", "0", "1"},
		},
		"but not if the Claim has been routed away from there": {
			limit: 3, members: []Member{cutOff(roomy(1, 2), "b"), cutOff(roomy(0, 0), "a"), cutOff(roomy(0, 1), "a")},
			claims: []Claim{moving(onHub("a", 0, 1)), local("b", 2, 1)}, want: []string{"2", "0 <=a", "1 <=a"},
		},
		"the later of two Claims that block each other yields": {
			limit: 4, members: []Member{roomy(2, 2), roomy(2, 2)}, claims: []Claim{local("a", 0, 1), local("b", 1, 1)},
			holdings: []Holding{{at("a"), 0, 2}, {at("b"), 1, 2}}, want: []string{"2 <=b", "2 <=a yield b"},
		},
		"it does not while a whole Claim can still make room": {
			limit: 5, members: []Member{roomy(3, 3), roomy(2, 2)}, claims: []Claim{local("a", 0, 1), local("b", 1, 1)},
			holdings: []Holding{{at("a"), 0, 2}, {at("b"), 1, 2}}, want: []string{"3 <=b", "2 <=a"},
		},
		"nor before that would make the first whole": {
			limit: 4, members: []Member{roomy(2, 2), roomy(2, 2)}, claims: []Claim{local("a", 0, 4), local("b", 1, 1)},
			holdings: []Holding{{at("b"), 1, 2}}, want: []string{"2 <=b", "2 <=a"},
		},
		"it gives up as much as makes the first whole": {
			limit: 4, members: []Member{roomy(3, 3), roomy(1, 1)}, claims: []Claim{local("a", 0, 2), onHub("b", 1, 1)},
			holdings: []Holding{{at("a"), 0, 1}, {at("b"), 0, 1}, {at("b"), 1, 1}}, want: []string{"3 <=b yield b", "1 <=a yield b"},
		},
		"a Claim that waits on two members is blocked by what it lacks on both": {
			limit: 4, members: []Member{roomy(3, 3), roomy(1, 1)},
			claims:   []Claim{lacking(onHub("a", 0, 1), 2), lacking(onHub("a", 1, 1), 2), local("b", 0, 1)},
			holdings: []Holding{{at("a"), 1, 1}, {at("b"), 0, 2}}, want: []string{"3 <=a yield b", "1 <=a"},
		},
		"only the last yields if that is enough": {
			limit: 4, members: []Member{roomy(2, 2), roomy(2, 2)}, claims: []Claim{local("a", 0, 1), local("b", 1, 1), local("c", 1, 1)},
			holdings: []Holding{{at("a"), 0, 2}, {at("b"), 1, 1}, {at("c"), 1, 1}}, want: []string{"2 <=b", "2 <=a yield c"},
		},
	} {
		if diff := cmp.Diff(tc.want, describe(Serve(tc.limit, tc.members, tc.claims, tc.holdings))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// With room everywhere, local Claims on any members get just what one line on one member would give them.
func TestAScarcePoolBehavesAsOnePool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var members []Member
		var limit, free int32
		for range rapid.IntRange(1, 5).Draw(t, "members") {
			target := rapid.Int32Range(0, 6).Draw(t, "target")
			members = append(members, roomy(rapid.Int32Range(0, target).Draw(t, "claimed"), target))
			limit, free = limit+target, free+target-members[len(members)-1].Claimed
		}
		var claims []Claim
		want := make([]int32, len(members))
		var firstShort *Claim
		for i := range rapid.IntRange(0, 8).Draw(t, "claims") {
			c := local(fmt.Sprint(i), rapid.IntRange(0, len(members)-1).Draw(t, "member"), rapid.Int32Range(1, 5).Draw(t, "need"))
			c.Together = rapid.Bool().Draw(t, "together")
			if c.Need > free && firstShort == nil {
				firstShort = &c
			}
			claims, want[c.Member], free = append(claims, c), want[c.Member]+min(free, c.Need), free-min(free, c.Need)
		}
		for m, share := range Serve(limit, members, rapid.Permutation(claims).Draw(t, "order"), nil) {
			if got := share.Floor - members[m].Claimed; got != want[m] {
				t.Fatalf("%d are set aside on member %d, want %d", got, m, want[m])
			}
			if firstShort != nil && firstShort.Member != m && share.Floor > 0 && !cmp.Equal(share.Cutoff, &firstShort.Position) {
				t.Fatalf("member %d is cut off at %v, and %v is the first that is short", m, share.Cutoff, firstShort.Position)
			}
		}
	})
}

// Whenever only part-bound Claims hold the Pool, what is yielded makes the first of them whole.
func TestPartBoundClaimsNeverDeadlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := slices.Repeat([]Member{roomy(0, 0)}, rapid.IntRange(1, 4).Draw(t, "members"))
		var claims []Claim
		var holdings []Holding
		var limit int32
		for i := range rapid.IntRange(2, 6).Draw(t, "claims") {
			h := Holding{at(fmt.Sprint(i)), rapid.IntRange(0, len(members)-1).Draw(t, "member"), rapid.Int32Range(1, 3).Draw(t, "held")}
			members[h.Member].Claimed += h.Replicas
			members[h.Member].Target += h.Replicas
			holdings, limit = append(holdings, h), limit+h.Replicas
		}
		for _, h := range holdings {
			claims = append(claims, local(string(h.UID), h.Member, rapid.Int32Range(1, limit-h.Replicas).Draw(t, "need")))
		}
		var freed, smallest int32 = 0, limit
		shares := Serve(limit, members, claims, holdings)
		for _, h := range holdings {
			if slices.Contains(shares[h.Member].Yield, h.UID) {
				freed, smallest = freed+h.Replicas, min(smallest, h.Replicas)
			}
		}
		if slices.Contains(shares[claims[0].Member].Yield, claims[0].UID) || freed < claims[0].Need || freed-smallest >= claims[0].Need {
			t.Fatalf("%v frees %d for a first Claim that needs %d", describe(shares), freed, claims[0].Need)
		}
	})
}
