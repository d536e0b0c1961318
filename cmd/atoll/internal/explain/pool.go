// Package explain says why a Pool or a Claim is as it is, member by member, and what to do next.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

// Pool explains a Pool. Each of its shares has a Message, which for a share without a Reason gives the rules that apply.
type Pool struct {
	overview.Pool `json:",inline"`
	// Size says how the desired number comes about.
	Size string `json:"size"`
	// Schedule names the one that applies now, and Busy counts the claimed replicas that no Claim holds.
	Schedule   string             `json:"schedule,omitempty"`
	Busy       int32              `json:"busy,omitempty"`
	Conditions []metav1.Condition `json:"conditions"`
	PassedOver []PassedOver       `json:"passedOver"`
	Claims     []overview.Claim   `json:"waitingClaims"`
	Moves      []overview.Move    `json:"moves"`
	// Cautions are about the members that have replicas, or should.
	Cautions []Caution `json:"cautions,omitempty"`
	// Teams has those of the other namespaces that claim from it whose Claims the user may read.
	Teams       []overview.Team `json:"teams,omitempty"`
	LastFailure *atoll.Failure  `json:"lastFailure,omitempty"`
	Next        []string        `json:"next"`
	Notes       []string        `json:"notes,omitempty"`
}

// PassedOver is a member that a Pool does not use.
type PassedOver struct {
	Name    string `json:"name"`
	Message string `json:"message"`
}

// OfPool explains a Pool from the objects of its namespace. The namespace's labels are nil if unknown.
func OfPool(pool *atoll.Pool, objects overview.Objects, namespace labels.Set, gate placement.Gate) Pool {
	o := overview.Build(overview.Objects{Pools: []*atoll.Pool{pool}, Claims: objects.OfPoolIn(pool.Namespace, pool.Name).Claims})
	e := Pool{
		Pool: o.Pools[0], Size: size(pool), Conditions: pool.Status.Conditions, PassedOver: []PassedOver{}, Moves: o.Moves, Teams: o.Teams,
		Schedule: pool.Status.ActiveSchedule, Busy: pool.Status.BusyReplicas,
		Claims: slices.DeleteFunc(o.Claims, func(c overview.Claim) bool { return !c.Waits() }), LastFailure: pool.Status.LastFailure, Notes: objects.Notes,
	}
	rules, _ := placement.NewRules(pool)
	for _, member := range objects.Members {
		i := slices.IndexFunc(e.Shares, func(s overview.Share) bool { return s.Member == member.Name })
		if i < 0 {
			e.PassedOver = append(e.PassedOver, PassedOver{member.Name, WhyNot(rules, namespace, member, gate)})
		} else if share := &e.Shares[i]; share.Reason == "" {
			share.Message = terms(&pool.Spec.Placement, member, share)
		}
	}
	var used []string
	for _, share := range e.Shares {
		if share.Desired > 0 || share.Ready > 0 {
			used = append(used, share.Member)
		}
	}
	next := poolAdvice(pool, &e, objects.Controller)
	e.Cautions = cautions(used, pool, &objects, next)
	e.Next = next.list
	return e
}

// WhyNot asks the planner why a Pool has no share on a member. The rules are nil if the Pool's are invalid.
func WhyNot(rules *placement.Rules, namespace labels.Set, member *atoll.Member, gate placement.Gate) string {
	if rules == nil {
		return "the Pool's placement is invalid"
	}
	if verdict, why := rules.Eligible(namespace, member, gate); verdict != placement.Admitted {
		return why
	}
	if member.DeletionTimestamp != nil {
		return "its Member is being deleted"
	}
	return "the Pool selects it, but the hub has not taken it in"
}

func size(pool *atoll.Pool) string {
	spec, s := schedule.Apply(&pool.Spec, pool.Status.ActiveSchedule), &pool.Status
	switch fixed := spec.Buffer == nil || spec.MaxReplicas == nil; {
	case fixed && spec.Replicas != pool.Spec.Replicas:
		return fmt.Sprintf("fixed by its schedule at %d", spec.GetReplicas())
	case fixed:
		return fmt.Sprintf("fixed by spec.replicas at %d", spec.GetReplicas())
	}
	return fmt.Sprintf("%d claimed + %d waited for + a buffer of at least %d, kept between %d and %d",
		s.ClaimedReplicas, s.WaitingReplicas, spec.Buffer.Min, spec.GetReplicas(), *spec.MaxReplicas)
}

// terms puts into words the rules that set the share of a member that nothing holds back.
func terms(rules *atoll.Placement, member *atoll.Member, share *overview.Share) string {
	var p atoll.Preference
	if i := slices.IndexFunc(rules.Preferences, func(p atoll.Preference) bool { return selects(p.Selector, member) }); i >= 0 {
		p = rules.Preferences[i]
	}
	parts := []string{fmt.Sprintf("%s with weight %d", rules.GetStrategy(), p.GetWeight())}
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(p.Tier > 0, "in tier %d, which gets what the lower tiers cannot hold", p.Tier)
	add(rules.SpreadBy != "", "sharing the part of %s=%s", rules.SpreadBy, cmp.Or(member.Labels[rules.SpreadBy], `""`))
	add(p.MinReplicas > 0, "at least %d by its preference", p.MinReplicas)
	add(share.Claimed > 0 && share.Claimed >= share.Desired, "all held by Claims")
	add(member.Spec.Elastic, "elastic")
	return strings.Join(parts, ", ")
}

func selects(selector *metav1.LabelSelector, member *atoll.Member) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(labels.Set(member.Labels))
}

// Write adds the explanation to a page.
func (e *Pool) Write(page *term.Page, now time.Time) {
	page.Section("%s", e.Headline())
	rows := []term.Row{{"Size", e.Size}}
	if e.Schedule != "" {
		rows = append(rows, term.Row{"Schedule", e.Schedule + " is active"})
	}
	if e.Busy > 0 {
		rows = append(rows, term.Row{"Busy", fmt.Sprintf("%d of the claimed replicas, by their own label", e.Busy)})
	}
	for _, c := range e.Conditions {
		if c.Type != atoll.ConditionReconciling && c.Type != atoll.ConditionStalled {
			rows = append(rows, term.Row{c.Type, fmt.Sprintf("%s for %s. %s", c.Status, term.Age(c.LastTransitionTime.Time, now), term.Why(c.Reason, c.Message))})
		}
	}
	if f := e.LastFailure; f != nil {
		what := f.Reason
		if f.Container != "" {
			what += fmt.Sprintf(", container %s exited with code %d", f.Container, f.ExitCode)
		}
		rows = append(rows, term.Row{"Last failure", fmt.Sprintf("%s ago, pod %s on %s: %s", term.Age(f.Time.Time, now), f.Pod, f.Member, what)})
	}
	page.Table("", rows)

	if rows = nil; len(e.Shares) > 0 {
		page.Section("Members")
		for _, s := range e.Shares {
			rows = append(rows, term.Row{s.Member, s.Desired, s.Idle, s.Claimed, s.Starting, s.Lost, term.Why(s.Reason, s.Message)})
		}
		page.Table("MEMBER DESIRED IDLE CLAIMED STARTING LOST WHY", rows)
	}
	writeGrouped(page, "Cautions", e.Cautions)
	WritePassedOver(page, e.PassedOver)
	overview.WriteTeams(page, e.Teams)
	overview.WriteClaims(page, "Waiting Claims", e.Claims, now)
	overview.WriteMoves(page, e.Moves, now)
	writeNext(page, e.Next, e.Notes)
}

// WritePassedOver adds a line for each reason why members are passed over.
func WritePassedOver(page *term.Page, members []PassedOver) {
	writeGrouped(page, "Passed over", members)
}

// writeGrouped adds a section with a line for each different message, if there are any.
func writeGrouped(page *term.Page, title string, members []PassedOver) {
	if len(members) == 0 {
		return
	}
	var g groups
	for _, m := range members {
		g.add(m.Message, m.Name)
	}
	var rows []term.Row
	for _, message := range g.keys {
		rows = append(rows, term.Row{term.Some(g.names[message]), message})
	}
	page.Section("%s", title)
	page.Table("", rows)
}

// groups collects names under keys, which keep their order.
type groups struct {
	keys  []string
	names map[string][]string
}

func (g *groups) add(key, name string) {
	if g.names == nil {
		g.names = map[string][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.names[key] = append(g.names[key], name)
}
