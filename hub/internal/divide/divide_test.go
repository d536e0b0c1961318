package divide

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

const open = math.MaxInt32

func TestDivide(t *testing.T) {
	for name, tc := range map[string]struct {
		total    int32
		strategy atoll.Strategy
		members  []Member
		want     []int32
		unplaced int32
	}{
		"no members": {total: 3, want: []int32{}, unplaced: 3},
		"evenly": {total: 12, want: []int32{4, 4, 4},
			members: []Member{{Weight: 1, Ceiling: open}, {Weight: 1, Ceiling: open}, {Weight: 1, Ceiling: open}}},
		"rounds to the nearest, which favours neither large nor small": {total: 7, want: []int32{3, 2, 2},
			members: []Member{{Weight: 53, Ceiling: open}, {Weight: 24, Ceiling: open}, {Weight: 23, Ceiling: open}}},
		"a floor counts towards the share": {total: 10, want: []int32{5, 5},
			members: []Member{{Weight: 1, Floor: 4, Ceiling: open}, {Weight: 1, Ceiling: open}}},
		"floors beat the total": {total: 3, want: []int32{4, 2},
			members: []Member{{Weight: 1, Floor: 4, Ceiling: 9}, {Weight: 1, Floor: 2, Ceiling: 9}}},
		"what passes the ceilings is unplaced": {total: 10, want: []int32{2, 5}, unplaced: 3,
			members: []Member{{Weight: 9, Ceiling: 2}, {Weight: 1, Ceiling: 5}}},
		"no weight, only the floor": {total: 10, want: []int32{1, 5}, unplaced: 4,
			members: []Member{{Floor: 1, Ceiling: open}, {Weight: 1, Ceiling: 5}}},
		"tiers fill in order": {total: 10, want: []int32{0, 6, 4}, members: []Member{
			{Weight: 9, Tier: 7, Ceiling: open}, {Weight: 1, Tier: -1, Ceiling: 6}, {Weight: 1, Tier: 2, Ceiling: open}}},
		"spread comes before weight": {total: 12, want: []int32{4, 2, 6}, members: []Member{
			{Weight: 20, Spread: "eu", Ceiling: open}, {Weight: 10, Spread: "eu", Ceiling: open},
			{Weight: 1, Spread: "us", Ceiling: open}}},
		"weights that differ in their twelfth digit": {total: 99_999, want: []int32{49_999, 50_000},
			members: []Member{{Weight: 1e12 - 1, Ceiling: open}, {Weight: 1e12, Ceiling: open}}},
		"packed takes the largest": {total: 10, strategy: atoll.StrategyPacked, want: []int32{0, 8, 2},
			members: []Member{{Weight: 9, Ceiling: 4}, {Weight: 1, Ceiling: 8}, {Weight: 1, Ceiling: 5}}},
		"packed first fills a member in use": {total: 10, strategy: atoll.StrategyPacked, want: []int32{4, 6},
			members: []Member{{Weight: 1, Floor: 1, Ceiling: 4}, {Weight: 1, Ceiling: 80}}},
		"packed goes by weight among equals": {total: 3, strategy: atoll.StrategyPacked, want: []int32{0, 3},
			members: []Member{{Weight: 1, Ceiling: 4}, {Weight: 2, Ceiling: 4}}},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range tc.members {
				tc.members[i].Name = fmt.Sprint("member-", i)
			}
			got, unplaced := Divide(tc.total, "pool", tc.strategy, tc.members)
			if diff := cmp.Diff(tc.want, got); diff != "" || unplaced != tc.unplaced {
				t.Errorf("unplaced %d, want %d; shares (-want +got):\n%s", unplaced, tc.unplaced, diff)
			}
		})
	}
}

func TestRemaindersOfManyPoolsSpreadEvenly(t *testing.T) {
	members := fleet(3, func(*Member, int) {})
	var sums [3]int32
	for pool := range 3000 {
		shares, _ := Divide(1, fmt.Sprint("pool-", pool), atoll.StrategyWeighted, members)
		for i, n := range shares {
			sums[i] += n
		}
	}
	// Exact, because another order of ties would move replicas on an upgrade.
	if want := [3]int32{973, 1025, 1002}; sums != want {
		t.Errorf("got %v, want %v", sums, want)
	}
}

func drawMembers(t *rapid.T, scale int32) []Member {
	members := make([]Member, rapid.IntRange(1, 24).Draw(t, "members"))
	for i := range members {
		floor := rapid.OneOf(rapid.Just[int32](0), rapid.Int32Range(0, scale/10)).Draw(t, "floor")
		members[i] = Member{
			Name:    fmt.Sprint("member-", i),
			Weight:  rapid.OneOf(rapid.Int64Range(0, 5), rapid.Int64Range(0, 1e12)).Draw(t, "weight"),
			Tier:    rapid.Int32Range(0, 2).Draw(t, "tier"),
			Spread:  rapid.SampledFrom([]string{"", "eu", "us"}).Draw(t, "spread"),
			Floor:   floor,
			Ceiling: rapid.OneOf(rapid.Int32Range(floor, scale), rapid.Just[int32](open)).Draw(t, "ceiling"),
		}
	}
	return members
}

func TestEqualsWebsterOneReplicaAtATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, total := drawMembers(t, 30), rapid.Int32Range(0, 200).Draw(t, "total")
		want, rest := make([]int32, len(members)), total
		for i := range members {
			members[i].Tier, members[i].Spread = 0, ""
			want[i], rest = members[i].Floor, rest-members[i].Floor
		}
		cost := func(i int) *big.Rat { return big.NewRat(2*int64(want[i])+1, members[i].Weight) }
		rank := func(i int) uint64 { return hash(hash(fnvOffset, "pool"), members[i].Name) }
		for ; rest > 0; rest-- {
			best := -1
			for i, m := range members {
				if m.Weight > 0 && want[i] < m.Ceiling &&
					(best < 0 || cost(i).Cmp(cost(best)) < 0 || cost(i).Cmp(cost(best)) == 0 && rank(i) < rank(best)) {
					best = i
				}
			}
			if best >= 0 {
				want[best]++
			}
		}
		if got, _ := Divide(total, "pool", atoll.StrategyWeighted, members); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale := rapid.SampledFrom([]int32{20, 100_000}).Draw(t, "scale")
		members, total := drawMembers(t, scale), rapid.Int32Range(0, 4*scale).Draw(t, "total")
		strategy := rapid.SampledFrom([]atoll.Strategy{atoll.StrategyWeighted, atoll.StrategyPacked}).Draw(t, "strategy")
		divide := func(total int32, members []Member) map[string]int32 {
			shares, _ := Divide(total, "pool", strategy, members)
			byName := map[string]int32{}
			for i, m := range members {
				byName[m.Name] = shares[i]
			}
			return byName
		}

		shares, unplaced := Divide(total, "pool", strategy, members)
		sum, floors := unplaced, int32(0)
		for i, m := range members {
			sum, floors = sum+shares[i], floors+m.Floor
			if shares[i] < m.Floor || shares[i] > m.Ceiling || (m.Weight == 0 && shares[i] != m.Floor) {
				t.Fatalf("%+v got %d", m, shares[i])
			}
			for j, later := range members {
				if m.Weight > 0 && shares[i] < m.Ceiling && (unplaced > 0 || later.Tier > m.Tier && shares[j] > later.Floor) {
					t.Fatalf("%s was passed over although it has room: %v", m.Name, shares)
				}
			}
		}
		if sum != max(total, floors) {
			t.Fatalf("%v and %d unplaced do not add up", shares, unplaced)
		}

		base := divide(total, members)
		if diff := cmp.Diff(base, divide(total, rapid.Permutation(members).Draw(t, "order"))); diff != "" {
			t.Fatalf("the order of members matters:\n%s", diff)
		}
		for change, after := range map[string]map[string]int32{
			"growing":         divide(total+rapid.Int32Range(1, scale).Draw(t, "more"), members),
			"losing a member": divide(total, members[1:]),
		} {
			for name, share := range after {
				if share < base[name] {
					t.Fatalf("%s lowered %s from %d to %d", change, name, base[name], share)
				}
			}
		}
		asFloors, asCeilings := slices.Clone(members), slices.Clone(members)
		for i := range members {
			asFloors[i].Floor, asCeilings[i].Ceiling = shares[i], shares[i]
		}
		if diff := cmp.Diff(base, divide(total, asFloors)) + cmp.Diff(base, divide(total, asCeilings)); diff != "" {
			t.Fatalf("dividing the result again changed it:\n%s", diff)
		}
	})
}

func fleet(n int, vary func(m *Member, i int)) []Member {
	members := make([]Member, n)
	for i := range members {
		members[i] = Member{Name: fmt.Sprint("member-", i), Weight: 1, Ceiling: open}
		vary(&members[i], i)
	}
	return members
}

func BenchmarkDivide(b *testing.B) {
	mixed := func(m *Member, i int) {
		m.Weight, m.Ceiling = int64(1+mix(uint64(i))%1e6), int32(50+i%400)
		m.Tier, m.Spread = int32(i%2), fmt.Sprint("region-", i%7)
	}
	for _, tc := range []struct {
		name     string
		strategy atoll.Strategy
		vary     func(*Member, int)
	}{
		{"equal", atoll.StrategyWeighted, func(*Member, int) {}},
		{"weights", atoll.StrategyWeighted, func(m *Member, i int) { m.Weight = 1 << (i % 40) }},
		{"mixed", atoll.StrategyWeighted, mixed},
		{"packed", atoll.StrategyPacked, func(*Member, int) {}},
	} {
		for _, total := range []int32{1_234, 99_999} {
			b.Run(fmt.Sprint(tc.name, "/", total), func(b *testing.B) {
				members := fleet(1000, tc.vary)
				b.ReportAllocs()
				for b.Loop() {
					Divide(total, "pool", tc.strategy, members)
				}
			})
		}
	}
}
