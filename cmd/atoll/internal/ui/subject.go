package ui

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/explain"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

// subject is the Pool, member or Claim that a page is about.
type subject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Missing says why there is little or nothing to show of it.
	Missing string         `json:"missing,omitempty"`
	Pool    *overview.Pool `json:"pool,omitempty"`
	Member  *memberRow     `json:"member,omitempty"`
	Claim   *claimRow      `json:"claim,omitempty"`
	// Conditions are a Member's.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Explanation is what atoll explain prints, and Next is the advice that it ends with.
	Explanation *explanation `json:"explanation,omitempty"`
	Next        []string     `json:"next,omitempty"`
}

func (r request) is(kind string) func(*concern) bool {
	return func(c *concern) bool { return c.Kind == kind && c.Namespace == r.namespace && c.Name == r.name }
}

func named[T metav1.Object](objects []T, r request) (found T) {
	if i := slices.IndexFunc(objects, func(o T) bool { return o.GetNamespace() == r.namespace && o.GetName() == r.name }); i >= 0 {
		return objects[i]
	}
	return found
}

// missing says why an object is not among those that were read.
func (s *snapshot) missing(kind string, r request) string {
	switch scope := s.options.Namespace; {
	case s.Hub == nil && kind != overview.KindClaim:
		return fmt.Sprintf("This cluster is a member, and %ss are on the hub. Run atoll ui with a kubeconfig of the hub.", kind)
	case scope != "" && r.namespace != "" && r.namespace != scope:
		return fmt.Sprintf("This view covers only namespace %s, so it has not looked at namespace %s.", scope, r.namespace)
	case kind == overview.KindMember && s.objects.MembersHidden:
		return "Its health and its nodes are not shown, since you may not list Members."
	}
	return fmt.Sprintf("There is no %s of this name. It may have been deleted.", kind)
}

func (s *snapshot) poolView(r request) *view {
	name := path.Join(r.namespace, r.name)
	v := s.newView(r, func(c *concern) bool { return c.pool == name })
	v.Subject = &subject{Kind: overview.KindPool, Namespace: r.namespace, Name: r.name}
	claims := where(s.Claims, func(c *overview.Claim) bool { return c.Pool == r.name && c.GetPoolNamespace() == r.namespace })
	v.Claims = listOf(r, "claims", fewClaims, claims, s.claimRowOn(""))
	if teams := where(s.Teams, func(t *overview.Team) bool { return t.Pool == r.name && t.PoolNamespace == r.namespace }); len(teams) > 0 {
		v.Teams = listOf(r, "teams", fewTeams, teams, teamRowOf)
	}
	pool := named(s.objects.Pools, r)
	if pool == nil {
		v.Subject.Missing = s.missing(overview.KindPool, r)
		return v
	}

	condensed := *find(s.Pools, func(p *overview.Pool) bool { return p.Namespace == r.namespace && p.Name == r.name })
	var shares []shareRow
	for _, share := range condensed.Shares {
		shares = append(shares, shareRow{Share: share})
	}
	condensed.Shares = nil
	v.Subject.Pool, v.Shares, v.History = &condensed, shareList(r, shares), r.chart(name)
	v.Moves = listOf(r, "moves", fewMoves, where(s.Moves, func(m *overview.Move) bool { return m.Namespace == r.namespace && m.Pool == r.name }), moveRowOf)

	// The objects of a watch come in no order, and explain lists members in the order in which it gets them.
	objects, known := s.objects, s.options.NamespaceLabels(r.namespace)
	objects.Members = slices.SortedFunc(slices.Values(objects.Members), func(a, b *atoll.Member) int { return cmp.Compare(a.Name, b.Name) })
	e := explain.OfPool(pool, objects, known, &source.Gate{Pools: objects.Pools, Namespace: func(string) labels.Set { return known }})
	v.Subject.Explanation, v.Subject.Next = explanationOf(r, "atoll explain pool "+r.name+" -n "+r.namespace, e.Write), e.Next
	return v
}

func shareList(r request, shares []shareRow) *list[shareRow] {
	if len(shares) > fewRows {
		slices.SortStableFunc(shares, func(a, b shareRow) int { return worseShare(&a.Share, &b.Share) })
	}
	return listOf(r, "shares", fewRows, shares, shareRowOf)
}

func (s *snapshot) memberView(r request) *view {
	v := s.newView(r, r.is(overview.KindMember))
	v.Subject = &subject{Kind: overview.KindMember, Name: r.name}
	member := named(s.objects.Members, r)
	if member == nil {
		v.Subject.Missing = s.missing(overview.KindMember, r)
	} else {
		row, _ := memberRowOf(find(s.Members, func(m *overview.Member) bool { return m.Name == r.name }), nil)
		v.Subject.Member, v.Subject.Conditions = &row, member.Status.Conditions
		v.Subject.Explanation, v.Subject.Next = s.explainMember(r, member)
	}

	var shares []shareRow
	for i := range s.Pools {
		pool := &s.Pools[i]
		if share := find(pool.Shares, func(share *overview.Share) bool { return share.Member == r.name }); share != nil {
			shares = append(shares, shareRow{Share: *share, Namespace: pool.Namespace, Pool: pool.Name})
		}
	}
	// A Claim is on the member if it holds a replica there, or waits there for one.
	routed := map[[2]string]bool{}
	for _, claim := range s.objects.Claims {
		if slices.ContainsFunc(claim.Status.Source.Routes, func(route atoll.Route) bool { return route.Member == r.name }) {
			routed[[2]string{claim.Namespace, claim.Name}] = true
		}
	}
	claims := where(s.Claims, func(c *overview.Claim) bool {
		return slices.Contains(c.Members, r.name) || c.Waits() && routed[[2]string{c.Namespace, c.Name}]
	})
	v.Shares, v.Claims = shareList(r, shares), listOf(r, "claims", fewClaims, claims, s.claimRowOn(r.name))
	v.Moves = listOf(r, "moves", fewMoves, where(s.Moves, func(m *overview.Move) bool { return m.From == r.name || m.To == r.name }), moveRowOf)
	return v
}

// explainMember gathers what atoll explain says of a member, in each Pool that has a share on it.
func (s *snapshot) explainMember(r request, member *atoll.Member) (_ *explanation, next []string) {
	var rows []term.Row
	for _, pool := range s.objects.Pools {
		share := find(pool.Status.Members, func(m *atoll.PoolMember) bool { return m.Name == member.Name })
		if share == nil {
			continue
		}
		alone := *pool
		alone.Status.Members = []atoll.PoolMember{*share}
		e := explain.OfPool(&alone, overview.Objects{Members: []*atoll.Member{member}}, nil, nil)
		rows = append(rows, term.Row{path.Join(pool.Namespace, pool.Name), term.Why(e.Shares[0].Reason, e.Shares[0].Message)})
		next = append(next, where(e.Next, func(step *string) bool { return strings.Contains(*step, member.Name) })...)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	slices.SortFunc(rows, func(a, b term.Row) int { return cmp.Compare(fmt.Sprint(a[0]), fmt.Sprint(b[0])) })
	slices.Sort(next)
	return explanationOf(r, "atoll explain pool", func(page *term.Page, _ time.Time) {
		page.Section("Why it holds what it holds")
		page.Table("POOL WHY", rows)
	}), slices.Compact(next)
}

func (s *snapshot) claimView(r request) *view {
	v := s.newView(r, r.is(overview.KindClaim))
	v.Subject = &subject{Kind: overview.KindClaim, Namespace: r.namespace, Name: r.name}
	claim := named(s.objects.Claims, r)
	if claim == nil {
		v.Subject.Missing = s.missing(overview.KindClaim, r)
		return v
	}
	condensed := overview.ClaimOf(claim)
	row, _ := s.claimRowOn("")(&condensed, nil)
	row.Members = condensed.Members
	v.Subject.Claim, v.Pods = &row, listOf(r, "pods", fewRows, podsOf(&condensed), podRowOf)

	e := explain.OfClaim(claim, s.objects)
	v.Subject.Explanation, v.Subject.Next = explanationOf(r, "atoll explain claim "+r.name+" -n "+r.namespace, e.Write), e.Next
	return v
}
