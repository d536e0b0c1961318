package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/explain"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/internal/term"
)

// Result is where one Pool's replicas would end.
type Result struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Exists is set if the hub has a Pool of this name, which the plan then starts from.
	Exists   bool  `json:"exists"`
	Desired  int32 `json:"desired"`
	Unplaced int32 `json:"unplaced"`
	// Replaced counts the idle replicas that run other pods than the Pool would now.
	Replaced int32 `json:"replaced"`
	// Schedule names the one that is active now, which the plan is for.
	Schedule string `json:"schedule,omitempty"`
	// Reason and Message say why the Pool would not be Ready.
	Reason     string               `json:"reason,omitempty"`
	Message    string               `json:"message,omitempty"`
	Members    []Share              `json:"members"`
	PassedOver []explain.PassedOver `json:"passedOver"`
	// Assumed names the members that Open Cluster Management is taken to offer, since no Pool on the hub shows whether it does.
	Assumed []string `json:"assumed,omitempty"`
	// NotChecked says what the user's rights kept the command from looking at.
	NotChecked []Gap `json:"notChecked,omitempty"`
}

// Share is one member's part, now and as planned.
type Share struct {
	Name    string `json:"name"`
	Now     int32  `json:"now"`
	Planned int32  `json:"planned"`
	Claimed int32  `json:"claimed"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func (s *simulation) result(before placement.Snapshot, exists bool, end atoll.PoolStatus) Result {
	pool := before.Pool
	r := Result{
		Namespace: pool.Namespace, Name: pool.Name, Exists: exists, Desired: end.DesiredReplicas, Unplaced: end.UnplacedReplicas,
		Members: []Share{}, PassedOver: []explain.PassedOver{},
	}
	if ready := meta.FindStatusCondition(end.Conditions, atoll.ConditionReady); ready != nil && ready.Reason != atoll.ReasonReplicasReady {
		r.Reason, r.Message = ready.Reason, ready.Message
	}
	for i := range before.Members {
		m := &before.Members[i]
		share := Share{Name: m.Name}
		if j := slices.IndexFunc(end.Members, func(p atoll.PoolMember) bool { return p.Name == m.Name }); j >= 0 {
			share.Planned, share.Reason, share.Message = end.Members[j].Desired, end.Members[j].Reason, end.Members[j].Message
		} else if why := explain.WhyNot(before.Compiled.Rules, s.NamespaceLabels(pool.Namespace), m.Member, s.gate); m.Shard != nil {
			share.Reason, share.Message = atoll.ReasonNotSelected, why
		} else {
			r.PassedOver = append(r.PassedOver, explain.PassedOver{Name: m.Name, Message: why})
			continue
		}
		if m.Shard != nil {
			share.Now, share.Claimed = m.Shard.Spec.Placement.Target, int32(m.Shard.Status.Claimed)
		}
		if wanted := outdated(&before, m); wanted != nil && !placement.InPlace(&m.Shard.Spec.Revision, wanted) {
			r.Replaced += max(0, min(share.Now, share.Planned)-share.Claimed)
		}
		r.Members = append(r.Members, share)
	}
	return r
}

// Write adds the Result to a page.
func (r *Result) Write(page *term.Page) {
	verb := "created"
	if r.Exists {
		verb = "kept"
	}
	page.Section("Pool %s/%s would be %s with %s", r.Namespace, r.Name, verb, term.Count(r.Desired, "replica"))
	var rows []term.Row
	for _, s := range r.Members {
		change := ""
		if s.Planned != s.Now {
			change = fmt.Sprintf("%+d", s.Planned-s.Now)
		}
		rows = append(rows, term.Row{s.Name, s.Now, s.Claimed, s.Planned, change, term.Why(s.Reason, s.Message)})
	}
	if len(rows) > 0 {
		page.Table("MEMBER NOW CLAIMED PLANNED CHANGE REASON", rows)
	}
	explain.WritePassedOver(page, r.PassedOver)
	if len(r.Assumed) > 0 {
		page.Section("This assumes that Open Cluster Management offers %s to the Pool.", term.Some(r.Assumed))
	}
	if r.Schedule != "" {
		page.Section("This is under its schedule %s, which is active now.", r.Schedule)
	}
	if r.Replaced > 0 {
		page.Section("Its pods change: a rollout would replace %s.", term.Count(r.Replaced, "idle replica"))
	}
	if r.Reason != "" {
		page.Section("It would not be Ready. %s", term.Why(r.Reason, r.Message))
	}
	writeGaps(page, r.NotChecked)
}
