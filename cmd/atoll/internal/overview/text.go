package overview

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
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
	o.writeGateway(page)
}

// Headline sums a Pool up in a line.
func (p *Pool) Headline() string {
	line := fmt.Sprintf("Pool %s/%s: %d of %d ready, %d idle, %d claimed", p.Namespace, p.Name, p.Ready, p.Desired, p.Idle, p.Claimed)
	if p.Busy > 0 {
		line += fmt.Sprintf(", %d of them busy", p.Busy)
	}
	if p.Short > max(0, p.Desired-p.Ready) {
		line += fmt.Sprintf(", %d short where they are wanted", p.Short)
	}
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
	shown, header := claims[:min(len(claims), shownClaims)], "NAME POOL PHASE BOUND LOST AGE MEMBERS REASON"
	holds := slices.ContainsFunc(shown, func(c Claim) bool { return len(c.Replicas) > 0 })
	if holds {
		header = strings.Replace(header, "REASON", "ADDRESS EXPIRES REASON", 1)
	}
	var rows []term.Row
	for _, c := range shown {
		row := term.Row{
			path.Join(c.Namespace, c.Name), path.Join(c.PoolNamespace, c.Pool), c.Phase, fmt.Sprintf("%d/%d", c.Bound, c.Wanted), c.Lost,
			term.Age(c.Created, now), term.Some(c.Members),
		}
		if holds {
			row = append(row, c.addresses(), c.expiry(now))
		}
		rows = append(rows, append(row, c.Reason))
	}
	page.Table(header, rows)
	if more := len(claims) - shownClaims; more > 0 {
		page.Linef("  and %d more, which -o json lists", more)
	}
}

// addresses gives the address of the Claim's first pod, and counts the other pods.
func (c *Claim) addresses() string {
	var pods []atoll.BoundPod
	for _, replica := range c.Replicas {
		pods = append(pods, replica.Pods...)
	}
	switch len(pods) {
	case 0:
		return ""
	case 1:
		return pods[0].IP
	}
	return fmt.Sprintf("%s +%d", pods[0].IP, len(pods)-1)
}

func (c *Claim) expiry(now time.Time) string {
	if c.ExpiresAt == nil || c.Phase.Final() {
		return ""
	}
	return "in " + term.Age(now, c.ExpiresAt.Time)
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
	unusual := slices.DeleteFunc(slices.Clone(o.Members), func(m Member) bool { return m.Health == Healthy && m.Use == "" && m.SuspectedNodes == 0 })
	page.Section("Members: %d of %d healthy and in use", len(o.Members)-len(unusual), len(o.Members))
	var rows []term.Row
	for _, m := range unusual {
		nodes := fmt.Sprintf("%d/%d", m.ReadyNodes, m.Nodes)
		if m.SuspectedNodes > 0 {
			nodes += fmt.Sprintf(", %d suspected", m.SuspectedNodes)
		}
		rows = append(rows, term.Row{m.Name, m.Health, nodes, m.Use})
	}
	if len(rows) > 0 {
		page.Table("NAME HEALTH NODES USE", rows)
	}
}

func (o *Overview) writeGateway(page *term.Page) {
	switch g := o.Gateway; {
	case g == nil:
	case len(o.Members) == 0:
		page.Section("Gateway: %s running", term.Count(g.Replicas, "replica"))
	default:
		page.Section("Gateway: %s running, and %d of %d members connected to all", term.Count(g.Replicas, "replica"), g.Connected, len(o.Members))
	}
}
