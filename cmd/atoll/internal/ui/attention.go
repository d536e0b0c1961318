package ui

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/internal/term"
)

// fewConcerns is how many of a group are shown until it is opened.
const fewConcerns = 2

// concern is one problem of one thing.
type concern struct {
	overview.Problem
	// state keeps apart what has one reason and not one gravity, such as members that are Degraded and members that are Down.
	state string
	// pool names the Pool that has the problem, or the Claim's.
	pool string
	// replicas counts those that a member has lost, a Pool is short of or is waited for, or a Claim lacks.
	replicas int32
	// member is set if the problem is its health.
	member *overview.Member
}

// concernsOf lists each Claim by itself, where the Overview's problems name only the oldest. The hub has its own banner.
func concernsOf(o *overview.Overview, failures []failure) (concerns []concern) {
	members, pools := map[string]*overview.Member{}, map[string]*overview.Pool{}
	for i := range o.Members {
		members[o.Members[i].Name] = &o.Members[i]
	}
	for i := range o.Pools {
		pools[path.Join(o.Pools[i].Namespace, o.Pools[i].Name)] = &o.Pools[i]
	}
	for _, problem := range o.Problems {
		c, name := concern{Problem: problem}, path.Join(problem.Namespace, problem.Name)
		switch problem.Kind {
		case overview.KindHub, overview.KindClaim:
			continue
		case overview.KindMember:
			if m := members[name]; m.Health != overview.Healthy && m.Reason == problem.Reason {
				c.state, c.replicas, c.member = string(m.Health), m.Replicas.Lost, m
			}
		case overview.KindPool:
			c.pool = name
			switch problem.Reason {
			case pools[name].Reason:
				c.replicas = pools[name].Short
			case overview.ReasonWaitingElsewhere:
				c.replicas = pools[name].WaitingElsewhere
			}
		}
		concerns = append(concerns, c)
	}
	slices.SortStableFunc(concerns, func(a, b concern) int {
		return cmp.Or(cmp.Compare(gravity(&a), gravity(&b)), cmp.Compare(b.replicas, a.replicas))
	})
	for i := range o.Claims {
		claim := &o.Claims[i]
		if problem := claim.Problem(); problem != nil {
			concerns = append(concerns, concern{Problem: *problem, pool: claim.GetPoolNamespace() + "/" + claim.Pool, replicas: claim.Lacks})
		}
	}
	for _, f := range failures {
		claim := overview.ClaimOf(f.claim)
		concerns = append(concerns, concern{
			Problem: overview.Problem{Kind: overview.KindClaim, Namespace: claim.Namespace, Name: claim.Name, Reason: claim.Reason, Message: claim.Message},
			state:   string(atoll.ClaimFailed), pool: claim.GetPoolNamespace() + "/" + claim.Pool,
		})
	}
	return concerns
}

// gravity puts causes before their effects: members that serve nothing, then the rest that is not a Pool, then Pools.
func gravity(c *concern) int {
	switch {
	case c.member != nil && c.member.Health != overview.Degraded:
		return 0
	case c.Kind != overview.KindPool:
		return 1
	}
	return 2
}

// group is the things of one kind that have the same problem.
type group struct {
	Reason string `json:"reason"`
	// Title counts the things, and Extent adds up what they cost.
	Title    string                  `json:"title"`
	Extent   string                  `json:"extent,omitempty"`
	Problems *list[overview.Problem] `json:"problems"`
}

// groupsOf ignores the filter, so that no problem can be out of sight because of it.
func (s *snapshot) groupsOf(r request, concerns []concern) []group {
	var order [][3]string
	alike := map[[3]string][]*concern{}
	for i := range concerns {
		c := &concerns[i]
		key := [3]string{c.Kind, c.state, c.Reason}
		if alike[key] == nil {
			order = append(order, key)
		}
		alike[key] = append(alike[key], c)
	}
	groups := []group{}
	for _, key := range order {
		g := group{Reason: key[2], Problems: listOf(r.unfiltered(), path.Join(key[:]...), fewConcerns, alike[key],
			func(c **concern, _ filter) (overview.Problem, bool) { return (*c).Problem, true })}
		g.Title, g.Extent = s.sumUp(alike[key])
		groups = append(groups, g)
	}
	return groups
}

func (s *snapshot) sumUp(alike []*concern) (title, extent string) {
	first, replicas := alike[0], int32(0)
	for _, c := range alike {
		replicas += c.replicas
	}
	noun := first.Kind
	if noun == overview.KindMember || noun == overview.KindGateway {
		noun = strings.ToLower(noun)
	}
	title = strings.TrimSpace(term.Count(len(alike), noun) + " " + strings.ToLower(first.state))
	switch {
	case first.member != nil && len(alike) > 1:
		return title, s.outage(alike, replicas)
	case first.member != nil || replicas == 0:
		// A single member's own message says what it has lost.
		return title, ""
	case first.Kind == overview.KindClaim || first.Reason == overview.ReasonWaitingElsewhere:
		return title, term.Count(replicas, "replica") + " waited for"
	}
	return title, term.Count(replicas, "replica") + " short"
}

// outage adds up the nodes and the replicas that some members have lost. A Pool that several of them had counts once.
func (s *snapshot) outage(alike []*concern, lost int32) string {
	var nodes, ready, claimed, pools int32
	names := sets.New[string]()
	for _, c := range alike {
		nodes, ready, claimed = nodes+c.member.Nodes, ready+c.member.ReadyNodes, claimed+c.member.Replicas.LostClaimed
		names.Insert(c.Name)
	}
	for i := range s.Pools {
		if find(s.Pools[i].Shares, func(share *overview.Share) bool { return share.Lost > 0 && names.Has(share.Member) }) != nil {
			pools++
		}
	}
	extent := fmt.Sprintf("%d of %s not Ready", nodes-ready, term.Count(nodes, "node"))
	if alike[0].member.Health == overview.Silent {
		extent = term.Count(nodes, "node") + " out of reach"
	}
	return strings.TrimSuffix(extent+", "+overview.Losses(lost, claimed, pools), ", ")
}
