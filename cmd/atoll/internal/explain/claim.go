package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/internal/term"
)

// Claim explains a Claim.
type Claim struct {
	overview.Claim `json:",inline"`
	ExpiresAt      *metav1.Time `json:"expiresAt,omitempty"`
	LastLoss       *atoll.Loss  `json:"lastLoss,omitempty"`
	// Disruption warns of a planned loss, and DisruptionAt is its deadline.
	Disruption   *metav1.Condition `json:"disruption,omitempty"`
	DisruptionAt *metav1.Time      `json:"disruptionAt,omitempty"`
	// Ahead names the Claims on this cluster that wait for the same Pool and are sure to be served first. Turns says who else may be.
	Ahead []string `json:"ahead"`
	Turns string   `json:"turns,omitempty"`
	// Busy counts the Pool's replicas that a waiting Claim can neither get nor preempt, since they are busy.
	Busy int32 `json:"busy,omitempty"`
	// Cautions are about the members where it holds replicas or could get them.
	Cautions   []Caution       `json:"cautions,omitempty"`
	Sources    []Source        `json:"sources"`
	PassedOver []PassedOver    `json:"passedOver"`
	Moves      []overview.Move `json:"moves"`
	// Teams has the use that the Claim's namespace makes of the Pool, if that is in another.
	Teams []overview.Team `json:"teams,omitempty"`
	Next  []string        `json:"next"`
	Notes []string        `json:"notes,omitempty"`
}

// Source is a member that serves a Claim, or could.
type Source struct {
	Member  string `json:"member"`
	Held    int32  `json:"held"`
	Idle    int32  `json:"idle"`
	Message string `json:"message"`
}

// OfClaim explains a Claim from the objects of its namespace.
func OfClaim(claim *atoll.Claim, objects overview.Objects) Claim {
	own := objects.OfPoolIn(claim.GetPoolNamespace(), claim.Spec.Pool)
	summary := overview.Build(overview.Objects{Pools: own.Pools, Claims: own.Claims})
	e := Claim{
		Claim: overview.ClaimOf(claim), ExpiresAt: claim.Status.ExpiresAt, LastLoss: claim.Status.LastLoss, Notes: objects.Notes,
		Disruption: meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionDisruption), DisruptionAt: claim.Status.DisruptionAt,
		Ahead: ahead(claim, own.Claims), Turns: turns(claim, own.Pools),
		Sources: []Source{}, PassedOver: []PassedOver{}, Moves: summary.Moves, Teams: summary.Teams,
	}
	var pool *atoll.Pool
	var shares []atoll.PoolMember
	if len(own.Pools) > 0 {
		pool, shares = own.Pools[0], own.Pools[0].Status.Members
		if e.Waits() {
			e.Busy = pool.Status.BusyReplicas
		}
	}
	for _, name := range e.Members {
		if !slices.ContainsFunc(shares, func(s atoll.PoolMember) bool { return s.Name == name }) {
			shares = append(slices.Clip(shares), atoll.PoolMember{Name: name})
		}
	}
	for _, share := range shares {
		if !e.Phase.Final() {
			e.consider(claim, share, own.Members)
		}
	}

	next := steps{claim.GetPoolNamespace(), claim.Spec.Pool, []string{}}
	next.add(hubAdvice(objects.Controller))
	for _, advice := range claimAdvice[e.Reason] {
		next.add(advice)
	}
	if strings.Contains(e.Message, "OOMKilled") {
		next.add("A container ran out of memory: raise its limit in the Pool's template, and make a new Claim once that has rolled out.")
	}
	if refused := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionMetadataApplied); refused != nil {
		next.list = append(next.list, "Its pods lack its podMetadata: "+refused.Message)
	}
	if e.Undelivered != nil {
		next.list = append(next.list, "Its pods lack some of its data: "+e.Undelivered.Message)
	}
	if e.Phase == atoll.ClaimFailed || e.Phase == atoll.ClaimExpired {
		next.add("The Claim has ended and holds nothing. Make a new one.")
	}
	var sources []string
	for _, s := range e.Sources {
		sources = append(sources, s.Member)
	}
	e.Cautions = cautions(sources, pool, &objects, &next)
	e.Next = next.list
	return e
}

// consider adds a member as a Source, or as passed over.
func (e *Claim) consider(claim *atoll.Claim, share atoll.PoolMember, members []*atoll.Member) {
	s, asked := Source{Member: share.Name, Idle: share.Available}, int32(0)
	for _, replica := range claim.Status.Replicas {
		if replica.Member == share.Name {
			s.Held++
		}
	}
	for _, route := range claim.Status.Source.Routes {
		if route.Member == share.Name {
			asked += route.Replicas
		}
	}
	barred, limit := barrier(claim, share, members), term.Why(share.Reason, share.Message)
	switch {
	case asked > s.Held && e.Waits():
		s.Message = fmt.Sprintf("the Claim waits here for %d more", asked-s.Held)
	case s.Held > 0:
		s.Message = "it holds replicas here"
	case barred != "":
		e.PassedOver = append(e.PassedOver, PassedOver{share.Name, barred})
		return
	case !e.Waits():
		e.PassedOver = append(e.PassedOver, PassedOver{share.Name, "not needed"})
		return
	case claim.Spec.Together && s.Idle < e.Wanted:
		s.Message = fmt.Sprintf("too few are idle to give all %d together", e.Wanted)
	case s.Idle == 0:
		s.Message = "none is idle"
	default:
		s.Message = "it has idle replicas, for the first in line"
	}
	if limit != "" && e.Waits() {
		s.Message += "; " + limit
	}
	e.Sources = append(e.Sources, s)
}

// barrier says why a member takes no new part of a Claim, if so.
func barrier(claim *atoll.Claim, share atoll.PoolMember, members []*atoll.Member) string {
	if slices.ContainsFunc(members, func(m *atoll.Member) bool { return m.Name == share.Name && !selects(claim.Spec.MemberSelector, m) }) {
		return "its labels do not match spec.memberSelector"
	}
	switch share.Reason {
	case atoll.ReasonCordoned, atoll.ReasonDraining, atoll.ReasonNotSelected, atoll.ReasonNotReporting,
		atoll.ReasonMemberUnreachable, atoll.ReasonNamespaceNotAdmitted, atoll.ReasonDeleting:
		return term.Why(share.Reason, share.Message)
	}
	return ""
}

// Write adds the explanation to a page.
func (e *Claim) Write(page *term.Page, now time.Time) {
	page.Section("Claim %s/%s: %s, with %d of %d from Pool %s", e.Namespace, e.Name, e.Phase, e.Bound, e.Wanted, path.Join(e.PoolNamespace, e.Pool))
	rows := []term.Row{{"Age", term.Age(e.Created, now)}}
	if e.Reason != "" {
		rows = append(rows, term.Row{"Why", term.Why(e.Reason, e.Message)})
	}
	if len(e.Ahead) > 0 {
		rows = append(rows, term.Row{"In line behind", term.Some(e.Ahead)})
	}
	if e.Turns != "" {
		rows = append(rows, term.Row{"Turns", e.Turns})
	}
	if e.Busy > 0 {
		rows = append(rows, term.Row{"Busy", fmt.Sprintf("%d of the Pool's replicas, which no Claim can get or preempt", e.Busy)})
	}
	if e.ExpiresAt != nil && !e.Phase.Final() {
		rows = append(rows, term.Row{"Expires in", term.Age(now, e.ExpiresAt.Time)})
	}
	if d := e.Disruption; d != nil {
		rows = append(rows, term.Row{"Disruption", term.Why(d.Reason, d.Message)})
	}
	if e.LastLoss != nil {
		rows = append(rows, term.Row{"Losses", fmt.Sprintf("%d, the last %s", e.Lost, term.Why(e.LastLoss.Reason, e.LastLoss.Message))})
	}
	page.Table("", rows)

	overview.WriteTeams(page, e.Teams)
	if rows = nil; len(e.Sources) > 0 {
		page.Section("Members")
		for _, s := range e.Sources {
			rows = append(rows, term.Row{s.Member, s.Held, s.Idle, s.Message})
		}
		page.Table("MEMBER HELD IDLE WHY", rows)
	}
	writeGrouped(page, "Cautions", e.Cautions)
	WritePassedOver(page, e.PassedOver)
	overview.WriteMoves(page, e.Moves, now)
	writeNext(page, e.Next, e.Notes)
}
