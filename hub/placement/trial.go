package placement

import (
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/room"
)

// A report does not show all that a member can run: its scheduler may hand out a resource that no node lists, for one. So a
// Pool that no node seems to suit is tried on each member, with a replica beyond the target. A replica that gets a node counts
// as room, and then as many again are tried. A Pool whose nodes are merely full is not tried, since it would take the room that
// others have been promised.

// maxTrials bounds the members on which a Pool's first replica is tried at once.
const maxTrials = 4

// try orders the replicas that are on trial.
func (d *division) try() {
	missing := d.size - d.sum(target)
	running := d.sum(func(c *candidate) int32 { return int32(control.OneIf(c.order.Trial)) })
	nowhere := missing == d.size && !slices.ContainsFunc(d.members, func(c candidate) bool { return c.suited() })
	for i := range d.members {
		c := &d.members[i]
		if c.stance != open || !c.current() || c.wanted == nil {
			continue
		}
		trial := c.reviewTrial()
		most := min(c.ceiling, c.target+min(max(1, c.target), missing))
		if trial.Failure != "" {
			most = min(most, trial.Ceiling)
		}
		if most <= c.target || c.weight == 0 || len(c.Report.Groups) == 0 || c.suited() {
			continue
		}
		if trial.Revision == "" {
			if !nowhere || running >= maxTrials || !c.observed() || len(c.Promised) > 0 {
				continue
			}
			trial.Revision, running = c.wanted.Revision.Hash, running+1
		}
		c.replicas, c.onTrial = max(c.replicas, most), true
	}
}

func (c *candidate) suited() bool {
	return c.stance == open && c.wanted != nil && room.Suits(c.Report, c.admitted())
}

// reviewTrial brings the record of a member's trial up to date, and withdraws the replicas that have failed it.
func (c *candidate) reviewTrial() *work.Trial {
	trial, hash := &c.memory.Trial, c.wanted.Revision.Hash
	switch ceiling, blocked := c.blocked(); {
	case trial.Revision == "":
	case trial.Revision != hash, trial.Failure != "" && c.Report.ReadyNodes > trial.Nodes:
		if *trial = (work.Trial{}); c.target > 0 {
			trial.Revision = hash
		}
	case blocked && c.order.Trial && c.observed():
		trial.Failure, trial.Ceiling, trial.Nodes, c.replicas = c.seen.Obstacle.Message, ceiling, c.Report.ReadyNodes, c.target
	}
	if c.reason == atoll.ReasonUnschedulable && c.message == trial.Failure {
		c.reason, c.message = "", "" // It has only borne the estimate out.
	}
	return trial
}
