package overview

import (
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/atoll-dev/atoll/internal/term"
)

// The most rows that the text shows. JSON and YAML have them all.
const (
	shownClaims = 20
	shownMoves  = 5
)

// Write adds the Overview to a page.
func (o *Overview) Write(page *term.Page, now time.Time) {
	for _, note := range o.Notes {
		page.Linef("%s", note)
	}
	if len(o.Problems) > 0 {
		page.Section("Needs attention")
		var rows []term.Row
		for _, p := range o.Problems {
			subject := p.Kind + " " + path.Join(p.Namespace, p.Name)
			if p.Others > 0 {
				subject += fmt.Sprintf(" and %d more", p.Others)
			}
			rows = append(rows, term.Row{subject, term.Why(p.Reason, p.Message)})
		}
		page.Table("", rows)
	}
	WriteClaims(page, "Claims", o.Claims, now)
	WriteTeams(page, o.Teams)
	for _, pool := range o.Pools {
		page.Section("%s", pool.Headline())
		var rows []term.Row
		for _, s := range pool.Shares {
			rows = append(rows, term.Row{s.Member, s.Desired, s.Idle, s.Claimed, s.Starting, s.Lost, s.Reason})
		}
		if len(rows) > 0 {
			page.Table("MEMBER DESIRED IDLE CLAIMED STARTING LOST REASON", rows)
		}
	}
	WriteMoves(page, o.Moves[:min(len(o.Moves), shownMoves)], now)
	o.writeMembers(page)
}

// Headline sums a Pool up in a line.
func (p *Pool) Headline() string {
	line := fmt.Sprintf("Pool %s/%s: %d of %d ready, %d idle, %d claimed", p.Namespace, p.Name, p.Ready, p.Desired, p.Idle, p.Claimed)
	if p.Waiting > 0 {
		line += fmt.Sprintf(", %d waited for", p.Waiting)
	}
	if p.Unplaced > 0 {
		line += fmt.Sprintf(", %d unplaced", p.Unplaced)
	}
	if p.Activity != "" {
		line += " (" + p.Activity + ")"
	}
	return line
}

// WriteClaims adds a table of the first Claims to a page, if there are any.
func WriteClaims(page *term.Page, title string, claims []Claim, now time.Time) {
	if len(claims) == 0 {
		return
	}
	page.Section("%s", title)
	var rows []term.Row
	for _, c := range claims[:min(len(claims), shownClaims)] {
		rows = append(rows, term.Row{
			path.Join(c.Namespace, c.Name), path.Join(c.PoolNamespace, c.Pool), c.Phase, fmt.Sprintf("%d/%d", c.Bound, c.Wanted), c.Lost,
			term.Age(c.Created, now), term.Some(c.Members), c.Reason,
		})
	}
	page.Table("NAME POOL PHASE BOUND LOST AGE MEMBERS REASON", rows)
	if more := len(claims) - shownClaims; more > 0 {
		page.Linef("  and %d more, which -o json lists", more)
	}
}

// WriteMoves adds a table of moves to a page, if there are any.
func WriteMoves(page *term.Page, moves []Move, now time.Time) {
	if len(moves) == 0 {
		return
	}
	page.Section("Latest moves")
	var rows []term.Row
	for _, m := range moves {
		rows = append(rows, term.Row{term.Age(m.Time.Time, now), path.Join(m.Namespace, m.Pool), m.Replicas, m.From, m.To, m.Reason})
	}
	page.Table("AGE POOL REPLICAS FROM TO CAUSE", rows)
}

// writeMembers counts the members, and lists those that are not simply in use.
func (o *Overview) writeMembers(page *term.Page) {
	if len(o.Members) == 0 {
		return
	}
	unusual := slices.DeleteFunc(slices.Clone(o.Members), func(m Member) bool { return m.Health == Healthy && m.Use == "" })
	page.Section("Members: %d of %d healthy and in use", len(o.Members)-len(unusual), len(o.Members))
	var rows []term.Row
	for _, m := range unusual {
		rows = append(rows, term.Row{m.Name, m.Health, fmt.Sprintf("%d/%d", m.ReadyNodes, m.Nodes), m.Use})
	}
	if len(rows) > 0 {
		page.Table("NAME HEALTH NODES USE", rows)
	}
}
