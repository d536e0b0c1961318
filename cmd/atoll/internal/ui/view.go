package ui

import (
	"cmp"
	"slices"
	"time"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// How many rows each list shows until it is opened.
const (
	fewPools   = 8
	fewMembers = 8
	fewClaims  = 6
	fewTeams   = 8
	fewMoves   = 5
	// fewRows is for the main list of a Pool's, a member's or a Claim's own page.
	fewRows = 20
)

// view is all that one page shows. A part that the page does not have is nil.
type view struct {
	Scope string     `json:"scope"`
	Now   time.Time  `json:"now"`
	Stale *staleness `json:"stale,omitempty"`
	// Undecided is set while the hub's controller is not deciding.
	Undecided *overview.Hub `json:"undecided,omitempty"`
	Notes     []string      `json:"notes,omitempty"`
	// Problems counts those of the whole fleet, and OtherProblems those of them that are not about this page.
	Problems      int               `json:"problems"`
	OtherProblems int               `json:"otherProblems"`
	Attention     []group           `json:"attention"`
	Gateway       *overview.Gateway `json:"gateway,omitempty"`
	History       *chart            `json:"history,omitempty"`

	Totals *overview.Totals `json:"totals,omitempty"`
	Step   *overview.Step   `json:"step,omitempty"`

	Subject *subject `json:"subject,omitempty"`

	Pools   *list[poolRow]       `json:"pools,omitempty"`
	Shares  *list[shareRow]      `json:"shares,omitempty"`
	Members *list[memberRow]     `json:"members,omitempty"`
	Claims  *list[claimRow]      `json:"claims,omitempty"`
	Pods    *list[podRow]        `json:"pods,omitempty"`
	Teams   *list[overview.Team] `json:"teams,omitempty"`
	Moves   *list[overview.Move] `json:"moves,omitempty"`
}

// viewBuilder makes the view of one kind of page.
type viewBuilder func(*snapshot, request) *view

// newView has what every page shows, with the problems that are about this one.
func (s *snapshot) newView(r request, about func(*concern) bool) *view {
	own := where(s.concerns, about)
	v := &view{
		Scope: s.scope(), Now: r.now, Stale: s.stale, Notes: slices.Concat(s.options.Notes, s.Notes), Gateway: s.Gateway,
		Problems: len(s.concerns), OtherProblems: len(s.concerns) - len(own), Attention: s.groupsOf(r, own),
	}
	if s.undecided() {
		v.Undecided, v.Problems = s.Hub, v.Problems+1
	}
	return v
}

func (s *snapshot) fleetView(r request) *view {
	v := s.newView(r, func(*concern) bool { return true })
	v.Totals, v.Step, v.History = &s.Totals, s.objects.FirstStep(), r.chart(wholeFleet)
	v.Claims = listOf(r, "claims", fewClaims, s.Claims, s.claimRowOn(""))
	if len(s.Teams) > 0 {
		v.Teams = listOf(r, "teams", fewTeams, s.Teams, teamRowOf)
	}
	if s.Hub == nil {
		return v
	}
	v.Pools = listOf(r, "pools", fewPools, worstFirst(s.Pools, poolRank), poolRowOf)
	v.Moves = listOf(r, "moves", fewMoves, s.Moves, moveRowOf)
	if !s.objects.MembersHidden {
		v.Members = listOf(r, "members", fewMembers, worstFirst(s.Members, memberRank), memberRowOf)
	}
	return v
}

// worstFirst sorts a copy, and keeps items of one rank in their order.
func worstFirst[T any](items []T, rank func(*T) int) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(rank(&a), rank(&b)) })
}

func poolRank(p *overview.Pool) int {
	return slices.Index([]bool{!p.Healthy, p.Lost+p.Short+p.Waiting > 0 || p.Undelivered != "", true}, true)
}

func memberRank(m *overview.Member) int {
	return slices.Index([]bool{
		m.Health == overview.Down, m.Health == overview.Silent, m.Health == overview.Degraded, m.SuspectedNodes > 0, m.Use != "", true,
	}, true)
}
